// Who may borrow, and what may be lent.
import { waitingConsumerOf } from '../claim/sets.js';
import { serves } from '../fit/eligibility.js';
import type { Claim } from '../model/claim.js';
import { type Cluster, gpuUnits } from '../model/cluster.js';
import type { Pod } from '../model/consumer.js';
import { groupOf } from '../model/group.js';
import { MAY_BORROW_LABEL } from '../model/names.js';
import type { Lending, NodeView } from '../model/objects.js';
import { isEmpty } from '../model/units.js';
import { type Hint, NODES, ON, type Wait, wait, waitReasonOf } from '../model/wait.js';

export const DEFAULT_LENDING: Lending = { afterIdle: 600_000, notice: 30_000 };

type HasObjects = Pick<Cluster, 'objects'>;

/** We lend nothing that we could not take back. */
export function mayLend(cluster: Cluster): boolean {
  return cluster.settings.mode === 'enforce' && cluster.mayEvict();
}

/** The terms on which a resource is lent: on one node, or else on any. */
export function lendingOf({ objects }: HasObjects, resource: string, node?: NodeView): Lending | undefined {
  return objects.classes
    .by('resource', resource)
    .find((gpuClass) => gpuClass.lending && (!node || serves(node, gpuClass)))?.lending;
}

export function lendsAnything({ objects }: HasObjects): boolean {
  return [...objects.classes.values()].some(({ lending }) => lending);
}

/** The longest that a borrower gets to stop. */
export function noticeOf(cluster: HasObjects, pod: Pod): number {
  const node = cluster.objects.nodes.get(pod.node ?? '');
  const notices = Object.keys(pod.units).flatMap(
    (resource) => (lendingOf(cluster, resource, node) ?? lendingOf(cluster, resource))?.notice ?? [],
  );
  return notices.length > 0 ? Math.min(...notices) : DEFAULT_LENDING.notice;
}

/** Why a pod may not borrow at all. One that has a loan loses it for the same. */
export function whyNotEntitled(cluster: Cluster, pod: Pod): Wait | undefined {
  const gpus = gpuUnits(cluster, pod);
  const resources = Object.keys(isEmpty(gpus) ? pod.units : gpus);
  const refuse = (message: string): Wait => wait('NotEntitled', message, entitlementHints(cluster, pod));
  if (cluster.objects.namespaces.get(pod.namespace)?.mayBorrow !== true)
    return refuse(`Borrowing GPUs needs the label ${MAY_BORROW_LABEL}=true on namespace ${pod.namespace}.`);
  const node = cluster.objects.nodes.get(pod.node ?? '');
  // A label that blinks ends no loan.
  const isServed = (resource: string): boolean =>
    cluster.objects.classes.by('resource', resource).some((gpuClass) => node && serves(node, gpuClass));
  const unlent = resources.find(
    (resource) => !lendingOf(cluster, resource, isServed(resource) ? node : undefined),
  );
  if (unlent !== undefined)
    return refuse(`No GPUClass lends ${unlent}. An operator can set its spec.lending.`);
  if (pod.keepsOthersOut)
    return refuse(
      'A borrower may have no required pod anti-affinity and no host port, which could keep an owner out.',
    );
  if (mayLend(cluster)) return undefined;
  return refuse(
    cluster.settings.mode === 'observe'
      ? 'gpu-ledger only observes, and lends nothing.'
      : "gpu-ledger may not evict a borrower, so it lends nothing. An operator must set the chart's evictions to true.",
  );
}

export function entitlementHints({ objects }: HasObjects, pod: Pod): Hint[] {
  const classes = Object.keys(pod.units).flatMap((resource) => objects.classes.by('resource', resource));
  const ofClasses: Hint[] =
    classes.length > 0
      ? classes.map(({ name }) => ON.class(name))
      : [{ room: [NODES], signature: undefined }];
  return [ON.namespace(pod.namespace), ON.permissions, ...ofClasses];
}

/** Whether its owner has asked for its GPUs to be kept empty. */
export function isKeptEmpty(cluster: HasObjects, claim: Claim): boolean {
  return !(groupOf(cluster, claim) ?? claim).lend;
}

/** From when a hold may be lent. Infinity while it is used or wanted, or may not be lent at all. */
export function lendableFrom(cluster: Cluster, claim: Claim): number {
  const lending = cluster.objects.classes.get(claim.className)?.lending;
  if (!lending || claim.phase !== 'Bound' || claim.isTemplate || isKeptEmpty(cluster, claim)) return Infinity;
  const last = claim.intervals.at(-1);
  if (last?.state === 'used' || waitingConsumerOf(cluster, claim)) return Infinity;
  return (last?.start ?? claim.boundAt ?? 0) + lending.afterIdle;
}

/** Whether kube-scheduler refuses the pod of an owner that has its room here. A borrower may be the cause. */
export function hasRefusedOwner({ objects }: HasObjects, node: string): boolean {
  return objects.claims
    .by('node', node)
    .some((claim) => claim.phase === 'Attached' && waitReasonOf(claim) === 'Scheduler');
}
