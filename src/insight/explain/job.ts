// A batch Job: the waits of its pods summed up or, while it has none, what the pods of its template would meet.
import { consumerSet } from '../../../policy/claim/attachment.js';
import { type Claim, heldOn } from '../../../policy/model/claim.js';
import { type Cluster, gpuUnits } from '../../../policy/model/cluster.js';
import { claimKeysOf, isWaiting, type Pod } from '../../../policy/model/consumer.js';
import { type Group, groupOf, memberNames } from '../../../policy/model/group.js';
import { isEmpty } from '../../../policy/model/units.js';
import { podView } from '../../api/views/consumer.js';
import { groupRow } from '../rows/groups.js';
import { claimRow } from '../rows/tenants.js';
import { waitingPods } from '../rows/waits.js';
import { collect, type Steps } from '../steps.js';
import { counted } from '../text/layout.js';
import type { PodsRow } from './explanation.js';
import { aboutGroup } from './group.js';
import { aboutPod } from './objects.js';
import { withQueue } from './queue.js';
import type { Job } from './read-job.js';
import { plainly, type Verdict } from './verdict.js';

const INDEX = 'batch.kubernetes.io/job-completion-index';
/** Twice the largest group, so that an index beyond its members shows. */
const MOST_INDEXES = 512;
const NAMED = 5;

export function* aboutJob(cluster: Cluster, namespace: string, job: Job): Steps<Verdict> {
  const usesGpus = (pod: Pod | undefined): pod is Pod =>
    pod !== undefined && (pod.claimRefs !== undefined || !isEmpty(gpuUnits(cluster, pod)));
  const pods = job.pods.map((name) => cluster.objects.pods.get(`${namespace}/${name}`)).filter(usesGpus);
  const planned = (yield* plannedPods(cluster, job)).filter(usesGpus);
  const keys = new Set([...planned, ...pods].flatMap((pod) => claimKeysOf(pod) ?? []));
  const claims = [...keys].flatMap((key) => cluster.objects.claims.get(key) ?? []);
  const groups = cluster.objects.groups
    .by('namespace', namespace)
    .filter((group) => memberNames(group).some((name) => keys.has(`${namespace}/${name}`)));
  const verdict = yield* judged(cluster, job, pods, planned, groups);
  return { ...verdict, claims: claims.map(claimRow), groups: groups.map(groupRow) };
}

function* judged(
  cluster: Cluster,
  job: Job,
  pods: readonly Pod[],
  planned: readonly Pod[],
  groups: readonly Group[],
): Steps<Verdict> {
  const { spec, status } = job.object ?? {};
  const end = status?.conditions?.find(
    (it) => ['Complete', 'Failed'].includes(it.type) && it.status === 'True',
  );
  if (end) return plainly('Unconcerned', end.type === 'Failed' ? 'It has failed.' : 'It has finished.');
  if (pods.length > 0) return yield* aboutPods(cluster, job, pods);
  const [first] = planned;
  if (!first) return plainly('Unconcerned', 'It asks for no GPU of any class.');

  const [blocked] = yield* collect(planned, (pod) => (consumerSet(cluster, pod).blocker ? pod : undefined));
  const pod =
    blocked ?? planned.find((one) => claimsOfPod(cluster, one).some((claim) => !heldOn(claim))) ?? first;
  const own = yield* inDetail(cluster, pod);
  const state = spec?.suspend ? 'It is suspended.' : 'It has no pods yet.';
  const which = spec?.completionMode === 'Indexed' ? `its pod of index ${planned.indexOf(pod)}` : 'a pod';
  const verdict = { ...own, message: `${state} Were ${which} made now: ${own.message}` };
  const small = groups.find(({ replicas }) => replicas < (spec?.completions ?? 0));
  if (!small || own.reason !== 'ClaimMissing') return verdict;
  const advice = `Give the Job as many completions as GPUClaimGroup ${small.name} has members: ${small.replicas}.`;
  return { ...verdict, advice: [advice, ...own.advice] };
}

/** The pods that the Job's controller would make: one for each index, or else one for all. */
function plannedPods(cluster: Cluster, { object }: Job): Steps<Pod[]> {
  const { metadata: { name = '', namespace = '' } = {}, spec } = object ?? {};
  const isIndexed = spec?.completionMode === 'Indexed';
  const length = isIndexed ? Math.min(spec.completions ?? 1, MOST_INDEXES) : Number(spec !== undefined);
  return collect(Array<undefined>(length).keys(), (index) => {
    const { metadata, spec: podSpec } = spec?.template ?? {};
    const labels = { ...metadata?.labels, ...(isIndexed && { [INDEX]: String(index) }) };
    const identity = { name: `${name}-${index}`, namespace, uid: `planned-${index}` };
    const pod = podView(
      { metadata: { ...metadata, ...identity, labels }, ...(podSpec && { spec: podSpec }) },
      Infinity,
    );
    return pod && { ...pod, createdAt: cluster.now() };
  });
}

function claimsOfPod({ objects }: Cluster, pod: Pod): Claim[] {
  return (claimKeysOf(pod) ?? []).flatMap((key) => objects.claims.get(key) ?? []);
}

/** A pod that waits for a group has that group's answer. */
function* inDetail(cluster: Cluster, pod: Pod): Steps<Verdict> {
  const verdict = yield* aboutPod(cluster, pod);
  const groups = claimsOfPod(cluster, pod).flatMap((claim) => groupOf(cluster, claim) ?? []);
  const group = verdict.reason === 'Group' ? groups.find(({ grant }) => !grant) : undefined;
  if (!group) return yield* withQueue(cluster, verdict, pod);
  const own = yield* aboutGroup(cluster, group);
  return { ...own, message: `GPUClaimGroup ${group.name} is not granted yet. ${own.message}` };
}

function* aboutPods(cluster: Cluster, job: Job, pods: readonly Pod[]): Steps<Verdict> {
  const reasons = new Map((yield* waitingPods(cluster, pods)).map(({ object, reason }) => [object, reason]));
  const byState = new Map<string, Pod[]>();
  for (const pod of pods) {
    const state = pod.node === undefined ? (reasons.get(`pod/${pod.name}`) ?? 'Pending') : 'Placed';
    if (!byState.get(state)?.push(pod)) byState.set(state, [pod]);
  }
  const states = [...byState].sort(([, a], [, b]) => b.length - a.length);
  const rows = states.map(([state, own]): PodsRow => ({
    state,
    count: own.length,
    pods: own.slice(0, NAMED).map(({ name }) => name),
  }));
  const placed = byState.get('Placed')?.length ?? 0;
  const summary = `Of its ${job.isCut ? 'first ' : ''}${counted(pods.length, 'unfinished pod')}, ${placed} ${placed === 1 ? 'has' : 'have'} a node.`;
  const unplaced = states.flatMap(([, own]) => own).filter(isWaiting);
  const pod = unplaced.find(({ name }) => reasons.has(`pod/${name}`)) ?? unplaced[0];
  if (!pod) return { ...plainly('Placed', summary), pods: rows };
  const own = yield* inDetail(cluster, pod);
  return { ...own, message: `${summary} For pod/${pod.name}: ${own.message}`, pods: rows };
}
