// A group: its members are made, it is granted whole, its end is edited for all, and its status says how it is.
import { extendGroup, groupTerm, healthOf, lackOf } from '../../policy/claim/groups.js';
import { dueTo, endOf, stands } from '../../policy/claim/members.js';
import { isUnderWay } from '../../policy/claim/sets.js';
import { unenforceable } from '../../policy/claim/terms.js';
import { grantedOn } from '../../policy/model/claim.js';
import type { Cluster } from '../../policy/model/cluster.js';
import { type Group, type GroupGrant, memberNames, membersOf } from '../../policy/model/group.js';
import { wholeSecond } from '../../policy/model/interval.js';
import type { Assignment } from '../../policy/model/request.js';
import { type Hint, ON, type Wait, wait } from '../../policy/model/wait.js';
import { groupRequest, scheduleGroup } from '../../policy/plan/group.js';
import { changeWaitOf } from '../api/claim-status.js';
import type { GroupStatus } from '../api/group-status.js';
import type { Effect } from '../commit/executor.js';
import { createMember, patchGroup } from '../commit/writes.js';
import type { Timers } from '../queue/queue.js';
import type { Controllers } from './context.js';
import { clearEarmark, maySearch } from './place.js';
import { OVERDUE_MS } from './terms.js';

const NOTHING = { readyReplicas: 0, grant: undefined, wait: undefined };
const AGAIN_MS = 1000;

export function reconcileGroup(context: Controllers, timers: Timers, group: Group): Effect[] {
  if (group.deleting || group.phase === 'Expired') return [];
  const { namespace, grant } = group;
  return [
    ON.namespace(namespace),
    ...memberNames(group).map((name) => ON.claim(`${namespace}/${name}`)),
    ...(grant ? keep(context, timers, group, grant) : order(context, timers, group)),
  ];
}

function say(cluster: Cluster, group: Group, status: GroupStatus): Effect[] {
  const write = patchGroup(cluster, group, status);
  return write ? [{ do: 'write', write }] : [];
}

/** The status goes first, as creating a member may be refused for long. */
function sayOrCreate(cluster: Cluster, group: Group, status: GroupStatus): Effect[] {
  const [said, missing] = [say(cluster, group, status), lackOf(cluster, group)?.missing];
  if (said.length > 0 || missing === undefined || cluster.objects.namespaces.get(group.namespace)?.deleting)
    return said;
  return [{ do: 'write', write: createMember(group, missing) }];
}

function grantEffect(
  cluster: Cluster,
  group: Group,
  status: GroupStatus,
  assignments: readonly Assignment[],
  moves: readonly Assignment[] = [],
): Effect[] {
  const write = patchGroup(cluster, group, status);
  return write ? [{ do: 'grant', plan: { assignments, moves, write } }] : [];
}

function order(context: Controllers, timers: Timers, group: Group): Effect[] {
  const { cluster, assumed } = context;
  const members = membersOf(cluster, group);
  const holders = { claims: members.map(({ key }) => key), pod: undefined };
  if (isUnderWay(cluster, members) || assumed.isMakingRoomFor(holders)) return [];
  const { from = 0, until = Infinity } = groupTerm(cluster, group);
  if (until <= cluster.now()) return say(cluster, group, { ...NOTHING, phase: 'Expired' });
  // A duration has yet to begin.
  const end = group.asked.endsAt ?? cluster.objects.namespaces.get(group.namespace)?.accessUntil ?? Infinity;
  const effects: Effect[] = [from, until, end]
    .filter((at) => at > cluster.now() && at < Infinity)
    .map((at) => ({ at }));
  const waiting = (why: Wait): Effect[] => [
    ...effects,
    { do: 'forget', holders },
    ...sayOrCreate(cluster, group, { ...NOTHING, phase: 'Pending', wait: why }),
  ];
  const lack = lackOf(cluster, group);
  if (lack) return waiting(lack.wait);
  const request = {
    ...groupRequest(cluster, group),
    makeRoom: { maySearch: () => maySearch(cluster, timers, effects) },
  };
  const result = scheduleGroup(cluster, request);
  if (!result.plan) return [...waiting(result.wait), ...clearEarmark(cluster, request), ...result.retryOn];
  const { assignments, moves, allocation, domain } = result.plan;
  const listed = assignments.flatMap(({ node, claims }) =>
    claims.map(({ name, uid }) => ({ name, uid, node })),
  );
  const grant = { allocation, domain, at: wholeSecond(cluster.now()), members: listed };
  const phase = allocation.isBooking ? 'Booked' : 'Bound';
  return grantEffect(cluster, group, { ...NOTHING, phase, grant }, assignments, moves);
}

function keep(context: Controllers, timers: Timers, group: Group, stored: GroupGrant): Effect[] {
  const { cluster } = context;
  const members = membersOf(cluster, group);
  const [now, end] = [cluster.now(), endOf(group)];
  const lastChance = end <= now ? timers.since('over') + OVERDUE_MS : Infinity;
  const isBusy = members.some((claim) => isUnderWay(cluster, [claim]) && !dueTo(cluster, claim));
  if (members.some((claim) => cluster.destinationOf(claim)?.cause === 'change')) return [];
  if (!stands(cluster, group) && end > now)
    return isBusy || context.isSettling()
      ? [{ at: now + AGAIN_MS }]
      : say(cluster, group, { ...NOTHING, phase: 'Pending' });

  const listed = stored.members.map((member) => {
    const claim = members.find(({ name }) => name === member.name);
    const node = grantedOn(claim);
    return claim && node !== undefined ? { name: claim.name, uid: claim.uid, node } : member;
  });
  const status = { ...healthOf(cluster, group), grant: { ...stored, members: listed } };
  const edit = now < lastChance ? editEnd(cluster, group, status) : { effects: [] };
  if (edit.isWritten) return edit.effects;
  if (end <= now) return expire(context, group, edit);
  const times = [end, stored.allocation.from ?? 0].filter((at) => at > now && at < Infinity);
  const hints: Effect[] = [...edit.effects, ...times.map((at) => ({ at }))];
  // While the members follow the grant, each would be a write of the group too.
  const isFollowing = status.phase === group.phase && members.some((claim) => dueTo(cluster, claim));
  if (isFollowing && status.phase !== 'Degraded') return hints;
  return [
    ...hints,
    ...sayOrCreate(cluster, group, {
      ...status,
      wait: status.wait ?? (edit.wait && changeWaitOf(edit.wait)),
    }),
  ];
}

/** An extension that we find after an outage may only be waiting for the fence, or for a member's move. */
function expire({ cluster, isSettling }: Controllers, group: Group, { isBusy, wait: why }: Edit): Effect[] {
  const mayPass = isBusy === true || why?.reason === 'WriteRefused' || (why && isSettling());
  return mayPass ? [{ at: cluster.now() + AGAIN_MS }] : say(cluster, group, { ...NOTHING, phase: 'Expired' });
}

interface Edit {
  readonly effects: Effect[];
  readonly isWritten?: boolean;
  readonly isBusy?: boolean;
  readonly wait?: Wait;
}

/** An earlier end is granted at once. A later one is an order, for all members or none. */
function editEnd(cluster: Cluster, group: Group, status: GroupStatus & { grant: GroupGrant }): Edit {
  const { allocation } = status.grant;
  const [term, end] = [groupTerm(cluster, group), endOf(group)];
  const asked = term.until ?? Infinity;
  const endingAt = (until: number | undefined): GroupStatus => ({
    ...status,
    grant: { ...status.grant, allocation: { ...allocation, from: allocation.from ?? term.from, until } },
  });
  const refused = (why: Wait, hints: readonly Hint[] = why.retryOn ?? []): Edit => ({
    effects: [...hints],
    wait: why,
  });
  if (asked > end) {
    if (isUnderWay(cluster, membersOf(cluster, group))) return { effects: [], isBusy: true };
    const result = extendGroup(cluster, group, term.until);
    if ('wait' in result) return refused(result.wait, result.retryOn);
    return {
      effects: grantEffect(cluster, group, endingAt(term.until), result.assignments),
      isWritten: true,
    };
  }
  // An end that is set in the past does not take back time that has been held.
  const until = Math.max(asked, wholeSecond(cluster.now()));
  if (until >= end) return { effects: [] };
  const refusal = end === Infinity ? unenforceable(cluster) : undefined;
  if (refusal) return refused(refusal);
  const isVoid = allocation.isBooking && until <= (allocation.from ?? 0);
  const why = wait('TermNotAllowed', 'It would start after its end.');
  const next: GroupStatus = isVoid ? { ...NOTHING, phase: 'Pending', wait: why } : endingAt(until);
  return { effects: say(cluster, group, next), isWritten: true };
}
