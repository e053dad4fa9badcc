// For an order that finds no room: the earliest start at which it would.
import { earliestStart } from '../../../policy/claim/bookings.js';
import type { Demand } from '../../../policy/fit/demand.js';
import type { Cluster, NodeInfo } from '../../../policy/model/cluster.js';
import type { Member } from '../../../policy/model/request.js';
import { timestamp } from '../../runtime/clock.js';
import { judge, type Judgement } from '../judge.js';
import { each, step, type Steps } from '../steps.js';
import { type Verdict, verdictOf } from './verdict.js';

const FOR_ROOM: readonly (string | undefined)[] = ['Capacity', 'HostResources', 'NodeAffinity'];

/** The verdict on claims that have nothing yet. Only a start that the class and the namespace allow is offered. */
export function* verdictOnOrder(cluster: Cluster, judgement: Judgement): Steps<Verdict> {
  const verdict = yield* verdictOf(cluster, judgement);
  const { request, demand } = judgement;
  if (!demand || !FOR_ROOM.includes(verdict.reason) || demand.held.size > 0) return verdict;
  const asked = demand.span.from ?? demand.now;
  const at = yield* firstRoom(cluster, demand, asked);
  const saying = (more: string): Verdict => ({ ...verdict, message: `${verdict.message} ${more}` });
  if (at === Infinity && demand.span.from === undefined && demand.span.until === Infinity) return verdict;
  if (at === Infinity) return saying('As things are, no later start would fit either.');
  if (at <= asked) return verdict;
  const members = request.members.map((member) => postponed(member, asked, at));
  const later = yield* step(() => judge(cluster, { ...request, members }));
  const time = timestamp(at);
  if (!later.plan)
    return saying(`There is room from ${time}, but it cannot be booked. ${later.wait.message}`);
  return {
    ...saying(`The earliest start that fits is ${time}, on ${later.plan.assignment.node}.`),
    earliestStart: time,
    advice: [`Order it with startsAt: ${time}.`, ...verdict.advice],
  };
}

function* firstRoom(cluster: Cluster, demand: Demand, earliest: number): Steps<number> {
  let [best, nodes] = [Infinity, [] as NodeInfo[]];
  const oneNode = { ...cluster, nodes: () => nodes };
  // Room comes later only where something ends.
  yield* each(cluster.datedNodes(), (name) => {
    nodes = [cluster.node(name) ?? []].flat();
    best = Math.min(best, earliestStart(oneNode, demand, earliest) ?? Infinity);
  });
  return best;
}

/** It keeps its length. */
function postponed(member: Member, from: number, startsAt: number): Member {
  const { endsAt, duration } = member.asked ?? member.claim?.asked ?? {};
  const length = endsAt === undefined ? duration : endsAt - from;
  return { ...member, asked: { count: member.count, startsAt, duration: length } };
}
