import { demandOf } from '../../../policy/fit/demand.js';
import { conflictingWith, ineligibility, inMaintenance, serves } from '../../../policy/fit/eligibility.js';
import { tolerates } from '../../../policy/fit/taints.js';
import { type Account, type Cluster, isGpu } from '../../../policy/model/cluster.js';
import type { GpuClass } from '../../../policy/model/objects.js';
import { orderRequest } from '../../../policy/plan/requests.js';
import { timesFitting } from '../../../policy/fit/filters.js';
import { freeIn, isOverbooked } from '../../ledger/accounts.js';
import type { Ledger } from '../../ledger/ledger.js';
import type { Counts, HostCounts, NodeFlag, NodeRow } from '../report.js';
import { kept, type Steps } from '../steps.js';
import { timeOf } from './tenants.js';

export function gpuNodeNames({ objects, accounts }: Ledger): Steps<string[]> {
  const resources = [...objects.classes.values()].map(({ resource }) => resource);
  return kept(accounts.nodeNames(), (name) =>
    resources.some(
      (one) => accounts.on(name).has(one) || objects.nodes.get(name)?.allocatable[one] !== undefined,
    ),
  );
}

/** The GPU resources that a node lists, or is still charged for. */
export function resourcesOn(ledger: Ledger, name: string): string[] {
  const listed = Object.keys(ledger.objects.nodes.get(name)?.allocatable ?? {});
  return [...new Set([...listed, ...ledger.accounts.on(name).keys()])]
    .filter((resource) => isGpu(ledger, resource))
    .sort();
}

export function flagsOf(ledger: Ledger, name: string, now: number): NodeFlag[] {
  const node = ledger.objects.nodes.get(name);
  if (!node) return ['Gone'];
  const flags: NodeFlag[] = [];
  if (!node.ready) flags.push('NotReady');
  if (node.cordoned) flags.push('Cordoned');
  const served = [...ledger.objects.classes.values()].filter((gpuClass) => serves(node, gpuClass));
  // GPU nodes are commonly tainted, and that is no fault if their classes tolerate it.
  if (served.some(({ tolerations }) => node.taints.some((taint) => !tolerates(tolerations, taint))))
    flags.push('Tainted');
  if (inMaintenance(node, now)) flags.push('Maintenance');
  if (new Set(served.map(({ resource }) => resource)).size < served.length) flags.push('Conflict');
  const accounts = [...ledger.accounts.on(name)];
  if (accounts.some(([resource, account]) => isOverbooked(account) && isGpu(ledger, resource)))
    flags.push('Overbooked');
  if (ledger.objects.inventories.get(name)?.devices.some(({ healthy }) => healthy === false))
    flags.push('FailedCard');
  return flags;
}

export function countsOf(account: Account): Counts {
  const { allocatable, held, raw, reserved, assumed, borrowed } = account;
  const free = freeIn(account) + account.booked;
  const booked = Math.min(account.booked, free);
  return {
    allocatable,
    held,
    raw,
    reserved: reserved + assumed,
    free,
    ...(booked > 0 && { booked }),
    borrowed,
  };
}

export function hostOf(cluster: Cluster, name: string): Record<string, HostCounts> {
  const listed = Object.keys(cluster.objects.nodes.get(name)?.host ?? {});
  // A node may have lost huge pages of which a share is still held.
  const shared = cluster.objects.claims.by('node', name).flatMap(({ share }) => Object.keys(share));
  return Object.fromEntries(
    [...new Set([...listed, ...shared])].sort().map((resource) => {
      const account = cluster.account(name, resource);
      const { allocatable, raw, borrowed = 0, ...rest } = countsOf(account);
      return [
        resource,
        { allocatable, requested: account.ordinary + raw, ...rest, ...(borrowed > 0 && { borrowed }) },
      ];
    }),
  );
}

function orderableOn(cluster: Cluster, name: string, gpuClass: GpuClass | undefined): number {
  const info = cluster.node(name);
  const one = gpuClass && demandOf(cluster, orderRequest('', gpuClass.name, 1));
  return info && one && !('reason' in one) ? timesFitting(one, info) : 0;
}

export function nodeRow(
  ledger: Ledger,
  cluster: Cluster,
  name: string,
  resources: readonly string[],
): NodeRow {
  const now = cluster.now();
  const { nodes, classes, claims, inventories } = ledger.objects;
  const node = nodes.get(name);
  const served = resources.flatMap((resource) =>
    classes.by('resource', resource).filter((gpuClass) => node && serves(node, gpuClass)),
  );
  const idle = claims.by('node', name).filter(({ phase }) => phase === 'Bound');
  const idleOf = (resource: string): number =>
    idle.reduce(
      (sum, claim) => sum + (classes.get(claim.className)?.resource === resource ? claim.count : 0),
      0,
    );
  const each = <V>(valueOf: (resource: string) => V): Record<string, V> =>
    Object.fromEntries(resources.map((resource) => [resource, valueOf(resource)]));
  return {
    name,
    resources: each((resource) => countsOf(ledger.accounts.get(name, resource))),
    idle: each(idleOf),
    classes: served.map((gpuClass) => gpuClass.name).sort(),
    open: served
      .filter((gpuClass) => node && !ineligibility(node, gpuClass, conflictingWith(ledger, gpuClass), now))
      .map(({ resource }) => resource),
    flags: flagsOf(ledger, name, now),
    orderable: each((resource) =>
      orderableOn(
        cluster,
        name,
        served.find((one) => one.resource === resource),
      ),
    ),
    host: hostOf(cluster, name),
    taints: node?.taints.map(({ key }) => key) ?? [],
    maintenanceUntil: node && inMaintenance(node, now) ? timeOf(node.maintenanceUntil) : undefined,
    cards: inventories.get(name)?.devices,
  };
}
