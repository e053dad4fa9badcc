// Intervals on the wire: in a claim's status, in a GPUHistory, and in what `history` answers.
import { type Grant, timelineAfter } from '../../policy/history/claim-intervals.js';
import type { Claim } from '../../policy/model/claim.js';
import type { Cluster } from '../../policy/model/cluster.js';
import { type Interval, seriesOf } from '../../policy/model/interval.js';
import { timestamp } from '../runtime/clock.js';
import type { ClaimInterval, GpuClaimObject, GpuClaimStatus, WireInterval } from './objects.js';
import { NONE, timeOf } from './views/identity.js';

type Subject = Pick<Interval, 'kind' | 'namespace' | 'name' | 'uid' | 'className'>;

export function intervalOf(
  wire: ClaimInterval,
  { kind, namespace, name, uid, className }: Subject,
): Interval {
  const { id, count, node, state, consumer, cause, estimated, merged } = wire;
  const [start, end] = [Date.parse(wire.start), timeOf(wire.end)];
  return {
    id,
    kind,
    namespace,
    name,
    uid,
    className,
    count,
    node,
    state,
    consumer,
    start,
    end,
    cause,
    estimated,
    merged,
  };
}

export function intervalOnWire(interval: Interval): WireInterval {
  const { id, kind, namespace, name, uid, className } = interval;
  return Object.assign({ id, kind, namespace, name, uid, className }, inStatus(interval));
}

function inStatus(interval: Interval): ClaimInterval {
  const { id, count, node, state, consumer, start, end, cause, estimated, merged } = interval;
  return {
    id,
    count,
    node,
    state,
    ...(consumer !== undefined && { consumer }),
    start: timestamp(start),
    ...(end !== undefined && { end: timestamp(end) }),
    ...(cause !== undefined && { cause }),
    ...(estimated && { estimated }),
    ...(merged && { merged }),
  };
}

/** A claim that was restored from a backup has its original's intervals, which are left out. */
export function intervalsOfClaim({ metadata = {}, spec, status }: GpuClaimObject): readonly Interval[] {
  const { namespace = '', name = '', uid = '' } = metadata;
  const subject = { kind: 'claim', namespace, name, uid, className: spec.className } as const;
  return (
    status?.intervals
      ?.filter((wire) => seriesOf(wire) === uid)
      .map((wire) => intervalOf(wire, wire.booked ? { ...subject, kind: 'booked' } : subject)) ?? NONE
  );
}

/** The fields that must go with a merge patch of a claim's status; undefined when they stay as they are. */
export function intervalsPatch(cluster: Cluster, claim: Claim, patch: object): object | undefined {
  const at = timeCarried(claim, patch) ?? cluster.now();
  const surroundings = { now: () => at, recording: () => cluster.recording?.() };
  const { intervals, heldSince } = timelineAfter(surroundings, claim, grantAfter(claim, patch));
  if (intervals === claim.intervals) return undefined;
  return {
    heldSince: heldSince === undefined ? null : timestamp(heldSince),
    intervals: intervals.map((each) => ({
      ...inStatus(each),
      ...(each.kind === 'booked' && { booked: true }),
    })),
  };
}

type StatusPatch = { [Field in keyof GpuClaimStatus]?: GpuClaimStatus[Field] | null };

/** When a patch says that a hold begins, moves, is resized or ends. The clock may be in the next second by now. */
function timeCarried(claim: Claim, { boundAt, conditions, allocation }: StatusPatch): number | undefined {
  const [before, after] = [claim.conditions, conditions].map((all) =>
    all?.find(({ type }) => type === 'Ready'),
  );
  return timeOf(
    boundAt ??
      allocation?.resizedAt ??
      (after?.status === before?.status ? undefined : after?.lastTransitionTime),
  );
}

function grantAfter(claim: Claim, { phase, nodeName, allocation, attachedTo }: StatusPatch): Grant {
  const name = attachedTo?.vmi ?? attachedTo?.pod;
  const attached = name ? ({ kind: attachedTo?.vmi ? 'vmi' : 'pod', name } as const) : undefined;
  return {
    phase: phase ?? claim.phase,
    node: nodeName ?? claim.node,
    count: allocation?.count ?? claim.count,
    until: allocation && 'until' in allocation ? timeOf(allocation.until ?? undefined) : claim.until,
    attachedTo: attachedTo === undefined ? claim.attachedTo : attached,
  };
}
