import { DEFAULT_LENDING } from '../../../policy/lending/rules.js';
import {
  type Asked,
  type Attachment,
  type Claim,
  isGranted,
  type Move,
  type Phase,
  type Rejection,
} from '../../../policy/model/claim.js';
import type { ConsumerRef } from '../../../policy/model/consumer.js';
import { wholeSecond } from '../../../policy/model/interval.js';
import type { GpuClass } from '../../../policy/model/objects.js';
import { durationOf } from '../duration.js';
import { hostUnits } from '../host-resources.js';
import { intervalsOfClaim } from '../intervals.js';
import { ANNOTATION, LABEL } from '../keys.js';
import { GPU_CLAIM_GROUPS, PODS, VMIS } from '../kinds.js';
import { lastRunView } from '../last-run.js';
import type { GpuClaimObject, GpuClaimStatus, GpuClassObject } from '../objects.js';
import { conditionsOf, identityOf, NO_LABELS, NONE, timeOf } from './identity.js';

export function classView(object: GpuClassObject, arrival: number): GpuClass {
  const { metadata, spec, status } = object;
  return {
    displayName: spec.displayName,
    resource: spec.source.devicePlugin.resourceName,
    mode: spec.mode,
    maxCount: spec.maxCount ?? (spec.mode === 'vgpu' ? 1 : Infinity),
    onCordon: spec.onCordon ?? 'Move',
    selector: spec.nodeSelector ?? {},
    tolerations: spec.tolerations ?? NONE,
    perUnit: hostUnits(spec.perUnit),
    priorityClassName: spec.priorityClassName,
    booking: {
      maxAdvance: durationOf(spec.booking?.maxAdvance),
      maxDuration: durationOf(spec.booking?.maxDuration),
      turnaround: durationOf(spec.booking?.turnaround),
    },
    lending: spec.lending && {
      afterIdle: durationOf(spec.lending.afterIdle) ?? DEFAULT_LENDING.afterIdle,
      notice: durationOf(spec.lending.notice) ?? DEFAULT_LENDING.notice,
    },
    reserveAfter: durationOf(spec.reserveAfter),
    finalizers: metadata?.finalizers ?? NONE,
    status: {
      free: status?.free,
      maxFreePerNode: status?.maxFreePerNode,
      conditions: conditionsOf(status?.conditions),
    },
    ...identityOf(object, arrival),
  };
}

export function claimView(object: GpuClaimObject, arrival: number): Claim {
  const { metadata = {}, spec, status = {} } = object;
  const phase = phaseOf(status);
  const group = groupRefOf(object);
  const isTemplate = !group && metadata.labels?.[LABEL.templateClaim] === 'true';
  return {
    className: spec.className,
    selector: spec.nodeSelector ?? NO_LABELS,
    ...grantOf(object, phase, isTemplate, group !== undefined),
    ...editOf(object),
    isUnbooked: phase === 'Pending' && conditionsOf(status.conditions).some(({ type }) => type === 'Booked'),
    lastRun: status.lastRun && lastRunView(status.lastRun),
    vm: metadata.annotations?.[ANNOTATION.vm]?.trim() || undefined,
    phase,
    hasStatus: status.phase === phase,
    node: isGranted({ phase }) ? status.nodeName : undefined,
    attachedTo: attachmentOf(status.attachedTo),
    boundAt: timeOf(status.boundAt),
    heldSince: timeOf(status.heldSince),
    intervals: intervalsOfClaim(object),
    deletedAt: timeOf(metadata.deletionTimestamp),
    move: moveOf(status.move),
    rejections: status.rejectedNodes?.map(rejectionOf) ?? NONE,
    conditions: conditionsOf(status.conditions),
    finalizers: metadata.finalizers ?? NONE,
    isTemplate,
    owner: isTemplate ? ownerOf(object) : undefined,
    group,
    queuePosition: status.queuePosition,
    lend: spec.lend !== false,
    adopt: group ? undefined : metadata.annotations?.[ANNOTATION.adopt],
    ...identityOf(object, arrival),
  };
}

/** A hold on no node is no hold, whatever phase someone wrote. */
function phaseOf({ phase = 'Pending', nodeName }: GpuClaimStatus): Phase {
  return nodeName || phase === 'Lost' || phase === 'Expired' ? phase : 'Pending';
}

function grantOf(
  { spec, status }: GpuClaimObject,
  phase: Phase,
  isTemplate: boolean,
  isMember: boolean,
): Pick<Claim, 'asked' | 'count' | 'hasAllocation' | 'share' | 'from' | 'until'> {
  const allocation = isGranted({ phase }) ? status?.allocation : undefined;
  const count = allocation?.count ?? spec.count;
  // Neither is ever resized. A template claim has the term of its class, and a member the end of its group.
  const own = isTemplate ? { count } : isMember ? { count, startsAt: spec.startsAt } : spec;
  return {
    asked: askedIn(own),
    count,
    hasAllocation: allocation !== undefined,
    share: hostUnits(allocation?.resources),
    from: timeOf(allocation?.from),
    until: timeOf(allocation?.until),
  };
}

export function askedIn({
  count,
  startsAt,
  endsAt,
  duration,
}: { count: number } & Partial<Record<'startsAt' | 'endsAt' | 'duration', string | undefined>>): Asked {
  const secondOf = (text: string | undefined, time = timeOf(text)): number | undefined =>
    time === undefined ? undefined : wholeSecond(time);
  return { count, startsAt: secondOf(startsAt), endsAt: secondOf(endsAt), duration: durationOf(duration) };
}

function groupRefOf({ metadata }: GpuClaimObject): Claim['group'] {
  const name = metadata?.labels?.[LABEL.group];
  const owner = metadata?.ownerReferences?.find(({ kind }) => kind === GPU_CLAIM_GROUPS.kind);
  return name === undefined ? undefined : { name, uid: owner?.uid };
}

function editOf({ metadata = {}, status }: GpuClaimObject): Pick<Claim, 'generation' | 'askedAt'> {
  const { generation = 1, creationTimestamp, deletionTimestamp } = metadata;
  const seen = status?.edit?.generation ?? 1;
  // Deleting an object raises its generation too.
  const isCurrent = seen >= generation || deletionTimestamp !== undefined;
  return {
    generation,
    askedAt: isCurrent ? (timeOf(status?.edit?.at ?? creationTimestamp) ?? 0) : undefined,
  };
}

function attachmentOf({ vmi, pod, uid, podUID }: GpuClaimStatus['attachedTo'] = {}): Attachment | undefined {
  const name = vmi ?? pod;
  return name === undefined
    ? undefined
    : { kind: vmi === undefined ? 'pod' : 'vmi', name, uid, podUid: podUID };
}

function moveOf(move: GpuClaimStatus['move']): Move | undefined {
  return (
    move && { node: move.nodeName, members: move.members.map(({ name, uid, from }) => ({ name, uid, from })) }
  );
}

function rejectionOf(rejected: NonNullable<GpuClaimStatus['rejectedNodes']>[number]): Rejection {
  return {
    node: rejected.nodeName,
    reason: rejected.reason,
    until: timeOf(rejected.until) ?? 0,
    digest: rejected.nodeState,
  };
}

function ownerOf({ metadata }: GpuClaimObject): ConsumerRef | undefined {
  const owner = metadata?.ownerReferences?.find(({ kind }) => kind === VMIS.kind || kind === PODS.kind);
  return owner && { kind: owner.kind === VMIS.kind ? 'vmi' : 'pod', name: owner.name, uid: owner.uid };
}
