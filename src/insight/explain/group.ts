// A group that exists, and one that has yet to be ordered.
import { healthOf, lackOf } from '../../../policy/claim/groups.js';
import type { Demand } from '../../../policy/fit/demand.js';
import { timesFitting } from '../../../policy/fit/filters.js';
import { grantedOn } from '../../../policy/model/claim.js';
import type { Cluster } from '../../../policy/model/cluster.js';
import { type Group, membersOf } from '../../../policy/model/group.js';
import { claimsOf } from '../../../policy/model/request.js';
import { domainsOf, type Shape } from '../../../policy/plan/domains.js';
import {
  type GroupPlan,
  type GroupRequest,
  groupRequest,
  scheduleGroup,
} from '../../../policy/plan/group.js';
import { mostMembersOn } from '../../../policy/queue/shortest-wait.js';
import { isChangeWait, waitingOf } from '../../api/claim-status.js';
import { timestamp } from '../../runtime/clock.js';
import { groupRow } from '../rows/groups.js';
import { budgetRows, claimRow } from '../rows/tenants.js';
import { each, sorted, step, type Steps } from '../steps.js';
import { counted, some } from '../text/layout.js';
import { adviceFor } from './advice.js';
import type { DomainRow } from './explanation.js';
import { adviceOnRoom, within } from './group-advice.js';
import { groupNodes } from './node-groups.js';
import { aboutClaim } from './objects.js';
import { withQueue } from './queue.js';
import { plainly, storedRefusal, type Verdict } from './verdict.js';

const DOMAINS_SHOWN = 5;

const FOR_NAMES: Readonly<Record<string, string>> = {
  NameTaken: 'Delete the claim that has the name, or order the group under another name.',
  ClaimMissing: 'Wait: its members are made within moments. If that lasts, run doctor.',
  ClaimInUse: 'Stop the consumer of that claim.',
};

export function* aboutGroup(cluster: Cluster, group: Group): Steps<Verdict> {
  const verdict = yield* judged(cluster, group);
  const claims = membersOf(cluster, group).map(claimRow);
  return yield* withQueue(cluster, { ...verdict, claims, groups: [groupRow(group)] }, group);
}

function waits({ reason, message }: { reason: string; message: string }, before = ''): Verdict {
  const advice = FOR_NAMES[reason];
  return { ...plainly('Waits', before + message), reason, advice: advice ? [advice] : adviceFor(reason) };
}

function* judged(cluster: Cluster, group: Group): Steps<Verdict> {
  if (group.deleting) return plainly('Unconcerned', 'It is being deleted.');
  if (group.phase === 'Expired')
    return plainly('Unconcerned', 'Its term has ended. It holds nothing, and can be deleted.');
  const stored = waitingOf(group);
  // Only the leader knows what the API server has refused.
  if (stored?.reason === 'WriteRefused') return waits(stored);
  if (group.grant) return yield* aboutGranted(cluster, group);
  const lack = lackOf(cluster, group);
  if (lack && lack.missing === undefined) return waits(lack.wait);
  const verdict = yield* verdictOnGroup(cluster, { ...groupRequest(cluster, group), makeRoom: {} });
  if (verdict.verdict !== 'Fits' || !stored) return verdict;
  const advice = [`The server last wrote ${stored.reason}: ${stored.message} If that lasts, run doctor.`];
  return { ...verdict, advice };
}

function* aboutGranted(cluster: Cluster, group: Group): Steps<Verdict> {
  const { replicas, asked, className, topologyKey, grant } = group;
  const { phase, readyReplicas, wait } = healthOf(cluster, group);
  const members = membersOf(cluster, group);
  const domain = grant?.domain;
  if (wait) {
    const degraded = waits(wait, `It is Degraded, with ${readyReplicas} of ${replicas} members ready. `);
    const ailing = wait.reason === 'Capacity' && members.find((claim) => grantedOn(claim) === undefined);
    if (!ailing) return { ...degraded, domain };
    const own = yield* aboutClaim(cluster, ailing);
    const message = `It is Degraded, with ${readyReplicas} of ${replicas} members ready. GPUClaim ${ailing.name} needs another node${within(topologyKey, domain)}. ${own.message}`;
    const advice = [
      `Add or repair a node${within(topologyKey, domain)}, or free ${counted(asked.count, 'GPU')} on one.`,
    ];
    const isOfRoom = ['Capacity', 'NodeAffinity', undefined].includes(own.reason);
    return isOfRoom
      ? { ...degraded, message, domain, nodes: own.nodes, advice }
      : { ...own, verdict: 'Waits', message, domain };
  }
  const { from = 0, until } = grant?.allocation ?? {};
  const nodes = counted(new Set(members.flatMap((claim) => grantedOn(claim) ?? [])).size, 'node');
  const what = `${counted(replicas, 'member')} of ${asked.count} ${className} on ${nodes}${within(topologyKey, domain)}`;
  const end = until === undefined ? '' : ` until ${timestamp(until)}`;
  const has =
    phase === 'Booked' ? `It has booked ${what} from ${timestamp(from)}${end}.` : `It holds ${what}${end}.`;
  const stored = waitingOf(group);
  if (stored && isChangeWait(stored)) {
    const advice = [...adviceFor(stored.reason), 'Change the spec back to withdraw the edit.'];
    return { ...waits(stored, `${has} `), domain, advice };
  }
  return { ...plainly(phase === 'Booked' ? 'Booked' : 'Placed', has), domain };
}

/** For a group that has nothing yet. The nodes are judged for one member. */
export function* verdictOnGroup(cluster: Cluster, request: GroupRequest): Steps<Verdict> {
  const result = yield* step(() => scheduleGroup(cluster, request));
  const { demand } = result;
  const closed = storedRefusal(demand);
  if (closed) return waits(closed);
  const domains = demand ? yield* domainRows(demand, request) : [];
  const facts = {
    claims: claimsOf(request.members).map(claimRow),
    nodes: demand ? yield* groupNodes(demand) : [],
    domains: request.topologyKey === undefined ? undefined : domains,
    budgets: budgetRows(cluster, request.namespace),
  };
  if (result.plan) {
    const { plan } = result;
    return { ...plainly('Fits', fitting(plan, request)), ...facts, domain: plan.domain };
  }
  const { reason, message } = result.wait;
  const isOfRoom = demand && (reason === 'Capacity' || reason === 'NodeAffinity');
  const advice = isOfRoom ? yield* adviceOnRoom(demand, domains[0], request) : adviceFor(reason);
  return { verdict: 'Waits', reason, message, advice, ...facts };
}

function fitting({ assignments, moves, domain }: GroupPlan, { topologyKey }: Shape): string {
  const nodes = some([...new Set(assignments.map(({ node }) => node))].sort());
  const after = moves.length > 0 ? `, after moving ${counted(moves.length, 'idle set')}` : '';
  return `It fits on ${nodes}${topologyKey === undefined ? '' : ','}${within(topologyKey, domain)}${after}.`;
}

/** Those that would take the whole group come first, and of them the nearest to doing so. */
function* domainRows(one: Demand, shape: Shape): Steps<DomainRow[]> {
  const rows = new Map<string, DomainRow>();
  yield* each(one.cluster.nodes(), (node) => {
    const [name] = domainsOf([node], shape).keys();
    if (name === undefined || Object.keys(one.units).some((resource) => node.allocatable(resource) === 0))
      return;
    const { nodes = 0, fitNow = 0, fitIfEmpty = 0 } = rows.get(name) ?? {};
    rows.set(name, {
      name,
      nodes: nodes + 1,
      fitNow: fitNow + timesFitting(one, node),
      fitIfEmpty: fitIfEmpty + mostMembersOn(one, node),
    });
  });
  const size = ({ fitIfEmpty }: DomainRow): number => Math.min(fitIfEmpty, shape.replicas);
  const ranked = yield* sorted(
    [...rows.values()],
    (a, b) => size(b) - size(a) || b.fitNow - a.fitNow || (a.name < b.name ? -1 : 1),
  );
  return ranked.slice(0, DOMAINS_SHOWN);
}
