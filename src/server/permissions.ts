// Whether we may evict is for RBAC to say, and no flag could be trusted to agree with it.
import type { V1SelfSubjectAccessReview } from '@kubernetes/client-node';
import { clusterKind } from '../api/kinds.js';
import type { KubeApi } from '../kube/api.js';
import type { Raw } from '../kube/objects.js';
import { sleep } from '../runtime/clock.js';
import type { Runtime } from '../runtime/runtime.js';

const REVIEWS = clusterKind<Raw<V1SelfSubjectAccessReview>>(
  'authorization.k8s.io/v1',
  'SelfSubjectAccessReview',
);

/** In every namespace. */
export const TO_EVICT = [{ verb: 'delete' }, { verb: 'patch', subresource: 'status' }] as const;

const AGAIN_MS = 30_000;
const RETRY_MS = 5000;

async function mayEvict(api: KubeApi): Promise<boolean> {
  const reviews = await Promise.all(
    TO_EVICT.map((action) =>
      api.create(REVIEWS, { spec: { resourceAttributes: { resource: 'pods', ...action } } }),
    ),
  );
  return reviews.every(({ status }) => status?.allowed);
}

/** Undefined if the review fails. */
export async function askMayEvict(api: KubeApi, { log, signal }: Runtime): Promise<boolean | undefined> {
  try {
    return await mayEvict(api);
  } catch (error) {
    if (!signal.aborted) log.warn('cannot ask whether we may evict pods', { error });
    return undefined;
  }
}

/** Passes on the `first` answer at once, and then each one that differs. A failed review changes nothing. */
export async function followMayEvict(
  api: KubeApi,
  runtime: Runtime,
  first: boolean | undefined,
  onChange: (allowed: boolean) => void,
): Promise<void> {
  const { clock, log, signal } = runtime;
  for (let answer = first, last: boolean | undefined; ; answer = await askMayEvict(api, runtime)) {
    if (answer !== undefined && answer !== last) {
      if (last !== undefined) log.info('our permission to evict pods has changed', { mayEvict: answer });
      onChange((last = answer));
    }
    await sleep(clock, answer === undefined ? RETRY_MS : AGAIN_MS, signal);
    if (signal.aborted) return;
  }
}
