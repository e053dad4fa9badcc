// What would unblock a wait. The policy's messages go to tenants; this may name nodes and other tenants.
import { isWithinShares, priorityClassOf } from '../../../policy/claim/reclaim.js';
import { allocationOf, spanOf } from '../../../policy/claim/terms.js';
import type { Demand } from '../../../policy/fit/demand.js';
import { serves } from '../../../policy/fit/eligibility.js';
import { fits, isEligible } from '../../../policy/fit/filters.js';
import { offeredBy } from '../../../policy/fit/unresolvable.js';
import { overlaps } from '../../../policy/model/calendar.js';
import type { Claim, Phase } from '../../../policy/model/claim.js';
import { resourceOf, sharesOf } from '../../../policy/model/cluster.js';
import { claimsOf } from '../../../policy/model/request.js';
import type { WaitReason } from '../../../policy/model/wait.js';
import { anchorOf } from '../../../policy/plan/schedule.js';
import { LABEL } from '../../api/keys.js';
import { timestamp } from '../../runtime/clock.js';
import { collect, each, type Steps } from '../steps.js';
import { amount } from '../text/amounts.js';
import { counted, some } from '../text/layout.js';
import { ifOpened } from './closed-nodes.js';
import { nearestNode } from './nearest.js';
import { podsToStopFor } from './stoppable.js';

const BY_REASON: Readonly<Record<WaitReason, string>> = {
  Capacity: 'Add a node, or ask for fewer GPUs.',
  Budget: 'Raise that limit, or delete a claim that counts against it.',
  RawKey: 'Add the key to that quota.',
  BudgetsUnavailable: 'Correct the budget, or the permission to read it.',
  NotEntitled: `Label the namespace ${LABEL.vgpuEntitlement}=true.`,
  ClassNotFound: 'Create the class, or order again with one that exists.',
  ClassDeleted: 'Order another class.',
  ResourceNotManaged:
    "Add the resource to the chart's gpuResources, or to --managed-resources and the scheduler.",
  MaxCount: "Ask for fewer GPUs or fewer classes, or raise the class's maxCount.",
  Cordoned: 'Uncordon the node that holds the claims.',
  ClaimMissing: 'Create the claim, or correct its name in the annotation.',
  ClaimInUse: 'Stop what has the claim, or name another claim.',
  NameTaken: 'Delete the claim that has the name, or rename the consumer.',
  NodeRejected:
    "Free what the scheduler missed there (the claims' status.rejectedNodes says what), or add a node.",
  NodeAffinity: "Loosen the pod's node rules, or free GPUs on a node that they allow.",
  NamespaceDeleted: 'Use another namespace.',
  NotAdoptable: 'Correct the adopt annotation, or remove it to order GPUs anywhere.',
  InvalidClaims: 'Correct the annotation, and create the consumer again.',
  WriteRefused: 'Let gpu-ledger through the admission policy or webhook that the event names.',
  HostResources: 'Free CPU or memory on a node that has the GPUs, or ask for less.',
  TermNotAllowed:
    "Order dates that the class's spec.booking allows, or ask an operator to change what the message names.",
  NotStarted: 'Wait: it starts by itself on time. To start sooner, order another claim.',
  Expired: "Order a new claim. If the namespace's access has ended, an operator must first extend it.",
  Earmarked: 'Wait: an order that is ahead in the queue gets these GPUs first.',
  Group: 'Its GPUClaimGroup is granted whole; explain group/NAME says what that waits for.',
  Reclaiming: "Wait: an evicted borrower gets no longer than the class's notice to stop.",
  Scheduler: "The GPUs are not the cause: mend what the scheduler's message names.",
};

/** For the causes of `Startable=False` that are no reason for waiting. */
const BY_CAUSE: Readonly<Record<string, string>> = {
  Split: 'Make room for all of its claims on one node.',
  NotReady: 'Bring back the node that holds the claims.',
  Tainted: "Remove the node's taint, or add it to the class's tolerations.",
  NotServed: "Restore the node's GPU resource, and the labels that the class selects.",
};

/** A stored reason may be one of a later release. */
export function adviceFor(reason: string): string[] {
  return Object.hasOwn(BY_REASON, reason) ? [BY_REASON[reason as WaitReason]] : [];
}

export function* adviceToPlace(reason: WaitReason, demand: Demand | undefined): Steps<string[]> {
  // Whatever came free would go to the holder of the earmark, and who that is is not this tenant's business.
  if (reason === 'Earmarked') return adviceFor(reason);
  // No other node helps a set that stays behind its cordon.
  if (reason === 'Cordoned' && demand && anchorOf(demand)) return adviceFor(reason);
  const split = reason === 'Capacity' && demand ? yield* asGroup(demand) : undefined;
  return split ?? [...(yield* specific(demand)), ...adviceFor(reason)];
}

/** For an order that is larger than every node. */
function* asGroup(demand: Demand): Steps<string[] | undefined> {
  const { whole, units } = demand;
  for (const [resource, wanted] of Object.entries(units)) {
    let largest = 0;
    yield* each(whole.nodes(), (node) => (largest = Math.max(largest, offeredBy(demand, node, resource))));
    if (largest === 0 || wanted <= largest) continue;
    const replicas = Math.ceil(wanted / largest);
    return [
      `Order a GPUClaimGroup, with a pod for each member; try explain --count ${Math.ceil(wanted / replicas)} --replicas ${replicas}.`,
      `Ask for at most ${counted(largest, 'GPU')}, or add a larger node.`,
    ];
  }
  return undefined;
}

export function* adviceToStart(reason: string, demand: Demand): Steps<string[]> {
  const known: Readonly<Record<string, string>> = { ...BY_REASON, ...BY_CAUSE };
  const reclaims = reason === 'HostResources' ? takingBack(demand) : [];
  return [
    ...(yield* specific(demand)),
    ...reclaims,
    known[reason] ?? "Repair the node's device plugin or its cards.",
  ];
}

function* specific(demand: Demand | undefined): Steps<string[]> {
  if (!demand) return [];
  const toFree = (yield* podsToStopFor(demand)) ?? (yield* whatToFree(demand));
  const lines = [...(yield* classesToPart(demand)), toFree, yield* closedWithRoom(demand)];
  return lines.filter((line) => line !== undefined);
}

/** For the nodes that have room, but take no claim because two classes select them. */
export function* classesToPart(demand: Demand): Steps<string[]> {
  const classes = new Set<string>();
  const nodes = yield* collect(demand.cluster.nodes(), (info) => {
    if (isEligible(demand, info)?.reason !== 'Conflict' || !fits(demand, info, [isEligible]))
      return undefined;
    for (const { gpuClass, conflicting } of demand.members)
      for (const other of conflicting.filter((one) => serves(info.node, one)))
        classes.add(gpuClass.name).add(other.name);
    return info.name;
  });
  const names = [...classes].sort().join(' and ');
  return nodes.length > 0
    ? [
        `Give the GPUClasses ${names} nodeSelectors that do not overlap, or delete one. They share ${some(nodes.sort())}.`,
      ]
    : [];
}

function takingBack({ cluster, members, host, request }: Demand): string[] {
  const name = priorityClassOf(
    members.map(({ gpuClass }) => gpuClass),
    (each) => cluster.objects.priorityClasses.get(each)?.value,
  );
  return name !== undefined && isWithinShares(host, sharesOf(cluster, claimsOf(request.members)))
    ? [
        `Start its owner: with PriorityClass ${name}, it can evict pods of lower priority to take its share back.`,
      ]
    : [];
}

/** What the nearest node lacks, and who holds idle GPUs or has booked some there. */
function* whatToFree(demand: Demand): Steps<string | undefined> {
  const { cluster, units, members } = demand;
  const miss = yield* nearestNode(demand);
  if (!miss) return undefined;
  const { node, gpus, host, tooSmall } = miss;
  const of = (resource: string, value: number): string => `${amount(resource, value, Math.ceil)} ${resource}`;
  if (tooSmall.length > 0) {
    const wants = tooSmall.map(({ resource, wanted }) => of(resource, wanted));
    const has = tooSmall.map(({ resource }) => amount(resource, node.allocatable(resource)));
    return `Add a larger node: it wants ${wants.join(' and ')}, and ${node.name} has ${has.join(' and ')} in all.`;
  }
  const lacking = [
    ...(gpus > 0 ? [counted(gpus, 'GPU')] : []),
    ...host.map((one) => of(one.resource, one.lacks)),
  ];
  const figures = host.map(
    ({ resource, wanted, lacks }) =>
      ` It wants ${of(resource, wanted)}, with ${amount(resource, Math.max(0, wanted - lacks))} free for it there.`,
  );
  const helps = (claim: Claim): boolean =>
    gpus > 0
      ? (resourceOf(cluster, claim) ?? '') in units
      : host.some(({ resource }) => resource in claim.share);
  const inTheWay = cluster.objects.claims
    .by('node', node.name)
    .filter((claim) => helps(claim) && !members.some((own) => own.claim === claim))
    .filter((claim) => overlaps(spanOf(cluster, claim.className, allocationOf(claim)), demand.span));
  const listed = (title: string, phase: Phase): string => {
    const names = inTheWay
      .filter((claim) => claim.phase === phase)
      .map(
        ({ key, count, from = 0 }) =>
          `${key} (${count}${phase === 'Booked' ? ` from ${timestamp(from)}` : ''})`,
      );
    return names.length > 0 ? ` ${title} there: ${some(names.sort())}.` : '';
  };
  const holders = listed('Idle claims', 'Bound') + listed('Bookings', 'Booked');
  return `Free ${lacking.join(' and ')} on ${node.name}.${figures.join('')}${holders}`;
}

function* closedWithRoom(demand: Demand): Steps<string | undefined> {
  const closed = yield* collect(demand.cluster.nodes(), (node) => ifOpened(demand, node)?.label);
  return closed.length > 0 ? `Open a node that has room: ${some(closed.sort())}.` : undefined;
}
