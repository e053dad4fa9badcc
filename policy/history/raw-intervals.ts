// The intervals of a pod's GPUs that no claim covers, raw or borrowed. We write nothing to the pod, so they follow what we see.
import { serves } from '../fit/eligibility.js';
import { type Claim, heldOn } from '../model/claim.js';
import { type Cluster, isGpu, unitsOf } from '../model/cluster.js';
import type { Pod } from '../model/consumer.js';
import { closed, type Interval, isOpen, nextId, seriesOf, wholeSecond } from '../model/interval.js';
import { beyond, NO_UNITS } from '../model/units.js';

type Surroundings = Pick<Cluster, 'objects' | 'now' | 'chargesOf'>;

/** What has made us look: the pod changed, a claim of it or a class did, or we have only begun to look. */
export type Occasion = 'pod' | 'claim' | 'start';

/** What is new, given the last interval of each of the pod's series. */
export function rawIntervals(
  cluster: Surroundings,
  pod: Pod,
  known: readonly Interval[],
  occasion: Occasion,
): Interval[] {
  const { namespace, name, uid, node } = pod;
  if (node === undefined) return [];
  const claims = cluster.objects.claims.by('pod', uid).filter((claim) => claim.namespace === namespace);
  const covering = claims.filter((claim) => heldOn(claim) === node);
  const raw = pod.finished ? NO_UNITS : beyond(pod.units, unitsOf(cluster, covering));
  // One that we could not evict has no loan, and no claim to its price.
  const kind = cluster.chargesOf(uid).some(({ column }) => column === 'borrowed') ? 'borrowed' : 'raw';
  const consumer = pod.vmi ? `vmi/${pod.vmi.name}` : `pod/${name}`;
  return Object.keys(pod.units).flatMap((resource) => {
    const series = `${uid}.${resource}`;
    const last = known.find((interval) => seriesOf(interval) === series);
    const open = isOpen(last) ? last : undefined;
    const count = raw[resource] ?? 0;
    if (count === (open?.count ?? 0) && (open?.kind ?? kind) === kind) return [];
    const exact = changedAt(pod, claims, last, occasion);
    const at = Math.max(
      wholeSecond(Math.min(exact ?? Infinity, cluster.now())),
      last?.end ?? last?.start ?? 0,
    );
    const ended = open
      ? [closed(open, at, causeOf(pod, open, count), exact === undefined && occasion === 'start')]
      : [];
    if (count === 0 || !isGpu(cluster, resource)) return ended;
    const className = classOn(cluster, node, resource);
    const use = { count, node, state: 'used', consumer } as const;
    return [...ended, { id: nextId(series, last), kind, namespace, name, uid, className, ...use, start: at }];
  });
}

function causeOf({ finished }: Pod, open: Interval, count: number): string {
  return finished ? 'finished' : count < open.count ? 'adopted' : 'resized';
}

/** When the pod's raw units became what they are, if an object says so. */
function changedAt(
  pod: Pod,
  claims: readonly Claim[],
  last: Interval | undefined,
  occasion: Occasion,
): number | undefined {
  if (pod.finished) return occasion === 'start' ? pod.finishedAt : undefined;
  const byClaims = Math.max(0, ...claims.flatMap(({ intervals }) => intervals.map((i) => i.end ?? i.start)));
  if (last) return byClaims > (last.end ?? last.start) ? byClaims : undefined;
  // A claim that covered it may be gone, and that time must not be billed twice.
  if (occasion === 'claim' || (pod.claimRefs && claims.length === 0)) return undefined;
  return Math.max(pod.scheduledAt ?? pod.createdAt, byClaims);
}

/** The class that serves the resource on that node; failing that, the first by name that has the resource. */
function classOn({ objects }: Surroundings, nodeName: string, resource: string): string {
  const node = objects.nodes.get(nodeName);
  const classes = objects.classes.by('resource', resource).toSorted((a, b) => (a.name < b.name ? -1 : 1));
  return (classes.find((gpuClass) => node && serves(node, gpuClass)) ?? classes[0])?.name ?? resource;
}
