// AdmissionReview, as admission.k8s.io/v1 has it.
import { z } from 'zod';
import { printable } from '../runtime/terminal.js';
import type { Verdict } from './verdict.js';

export const admissionReview = z.object({
  request: z.object({
    uid: z.string().max(253),
    namespace: z.string().min(1).max(253),
    object: z.looseObject({}),
  }),
});

export function reply(
  uid: string,
  { refusal, warnings = [], patch = [] }: Verdict,
  enforce: boolean,
): object {
  const refused = enforce && refusal !== undefined;
  const observed = !enforce && refusal !== undefined ? [`enforce mode would refuse this: ${refusal}`] : [];
  return {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    response: {
      uid,
      allowed: !refused,
      warnings: [...observed, ...warnings].map(printable),
      ...(refused && { status: { code: 403, reason: 'Forbidden', message: printable(refusal) } }),
      ...(!refused &&
        patch.length > 0 && {
          patchType: 'JSONPatch',
          patch: Buffer.from(JSON.stringify(patch)).toString('base64'),
        }),
    },
  };
}
