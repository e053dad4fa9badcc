// Whether the ends that an operator sells will really come.
import { hasEnd } from '../../admission/grace.js';
import { ANNOTATION } from '../../api/keys.js';
import { GPU_CLAIMS, GPU_CLASSES, NAMESPACES } from '../../api/kinds.js';
import { claimView } from '../../api/views/claim.js';
import { namespaceView } from '../../api/views/surroundings.js';
import { some } from '../../insight/text/layout.js';
import { type KubeApi, listAll } from '../../kube/api.js';
import { keyOf } from '../../kube/objects.js';
import type { Installation } from '../cluster/installation.js';
import { listDevicePods, listIfServed } from '../cluster/lists.js';
import { fault, type Finding, skipped, unless, warning } from './finding.js';
import { ALLOW_EVICTIONS, mayEvict } from './permissions.js';

function about(names: readonly string[], make: (list: string) => Finding): Finding[] {
  return names.length > 0 ? [make(some(names))] : [];
}

export async function checkTerms(api: KubeApi, installation?: Installation): Promise<Finding[]> {
  if (!installation) return skipped('no Deployment runs gpu-ledger serve');
  if (installation.flag('mode').at(-1) === 'observe') return skipped('observe mode stops no consumer');
  const [classes, objects, namespaces] = await Promise.all([
    listIfServed(api, GPU_CLASSES),
    listIfServed(api, GPU_CLAIMS),
    listAll(api, NAMESPACES).then((all) => all.map(namespaceView)),
  ]);
  const claims = objects
    .map((object) => claimView(object, 0))
    .filter((claim) => (claim.phase === 'Expired' ? claim.attachedTo : hasEnd(claim)));
  const trials = namespaces.filter(({ accessUntil }) => accessUntil !== undefined).map(({ name }) => name);
  const bookable = classes.flatMap(({ metadata, spec }) => (spec.booking ? (metadata?.name ?? []) : []));
  const problems = about(
    namespaces.filter(({ unreadable }) => unreadable?.accessUntil !== undefined).map(({ name }) => name),
    (list) =>
      warning(
        `${ANNOTATION.accessUntil} is not a time, and so ends nothing, on ${list}`,
        'Write it as 2030-01-07T09:00:00Z.',
      ),
  );
  if (claims.length + trials.length + bookable.length === 0) return unless(problems, 'nothing has an end');

  if (!(await mayEvict(api, installation))) {
    const cannot = 'gpu-ledger may not evict pods, so it cannot';
    const keys = claims.map(({ key }) => key);
    problems.push(
      ...about(keys, (list) => fault(`${cannot} end the claims ${list}`, ALLOW_EVICTIONS)),
      ...about(trials, (list) =>
        fault(`${cannot} end the access of the namespaces ${list}`, ALLOW_EVICTIONS),
      ),
      ...about(bookable, (list) => warning(`${cannot} grant an end in the classes ${list}`, ALLOW_EVICTIONS)),
    );
  }
  const covered = new Set(claims.flatMap(({ attachedTo }) => attachedTo?.podUid ?? []));
  const adopted = (covered.size > 0 ? await listDevicePods(api) : []).flatMap(({ metadata = {} }) =>
    covered.has(metadata.uid ?? '') && metadata.annotations?.[ANNOTATION.claims] === undefined
      ? [keyOf(metadata)]
      : [],
  );
  problems.push(
    ...about(adopted, (list) =>
      warning(
        `these pods name no claim, so the claims that adopted them cannot end: ${list}`,
        `Name the claim in the annotation ${ANNOTATION.claims} of each pod.`,
      ),
    ),
  );
  return unless(problems, 'gpu-ledger may stop a consumer at the end of its term');
}
