import type { Cluster } from '../../policy/model/cluster.js';
import { whatIf } from '../../policy/model/what-if.js';
import { destinationOf } from './charges.js';
import type { Ledger } from './ledger.js';

type Surroundings = Pick<
  Cluster,
  'settings' | 'now' | 'knows' | 'retryAt' | 'rejections' | 'recording' | 'mayEvict'
>;

/** The ledger as the rules read it. It is live, not a snapshot: nothing changes while a rule runs. */
export function clusterOf(ledger: Ledger, surroundings: Surroundings): Cluster {
  const { objects, accounts, spending, reservations, outage } = ledger;
  const cluster: Cluster = {
    objects,
    revision: () => ledger.revision,
    node: (name) => accounts.node(name),
    nodes: () => accounts.nodes(),
    withRoom: (resource, units, onlyOpen) => accounts.withRoom(resource, units, onlyOpen),
    with: (changes) => whatIf(cluster, changes),
    account: (node, resource) => accounts.get(node, resource),
    calendar: (node, resource) => ledger.calendars.of(node, resource),
    datedNodes: () => ledger.calendars.nodes,
    datedUnits: (resource) => ledger.calendars.total(resource),
    totalFree: (resource, onlyOpen) => accounts.totalFree(resource, onlyOpen),
    spent: (scope, subtree) => spending.in(scope, subtree),
    chargesOf: (uid) => ledger.chargesOf(uid),
    ordinaryPodsOn: (node) => ledger.ordinaryPods.on(node),
    destinationOf: (claim) => destinationOf(ledger, claim),
    reservationOf: (pod) => reservations.ofPod(pod.uid),
    reservationsOn: (node) => reservations.on(node),
    earmarks: () => ledger.earmarks,
    unservedSince: (claim) => outage.unservedSince(claim),
    calmSince: () => outage.calmSince,
    ...surroundings,
  };
  return cluster;
}
