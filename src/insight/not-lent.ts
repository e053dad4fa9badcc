// Why nothing can be lent to a borrower. It is told figures, and never whose GPUs they are.
import type { Demand } from '../../policy/fit/demand.js';
import { bookedSoon, unitsIn } from '../../policy/lending/lendable.js';
import { hasRefusedOwner, isKeptEmpty, lendableFrom, lendingOf } from '../../policy/lending/rules.js';
import { heldOn } from '../../policy/model/claim.js';
import type { Cluster, NodeInfo } from '../../policy/model/cluster.js';
import { timestamp } from '../runtime/clock.js';
import { each, type Steps } from './steps.js';

interface NotLent {
  readonly message: string;
  /** Whether no node could lend so many even if it were idle. */
  readonly isTooLarge: boolean;
}

/** For a borrower that waits for `Capacity`. The figures count other tenants' GPUs, so a tenant gets none. */
export function* whyNotLent({ units, whole }: Demand, withFigures: boolean): Steps<NotLent> {
  const wants = Object.entries(units);
  let message = `No node can lend ${wants.map(([resource, count]) => `${count} ${resource}`).join(' and ')}.`;
  let isTooLarge = false;
  for (const [resource, count] of wants) {
    const nodes: Unlent[] = [];
    let [all, largest] = [0, 0];
    yield* each(whole.nodes(), (info) => {
      if (!lendingOf(whole, resource, info.node)) return;
      all += info.allocatable(resource);
      largest = Math.max(largest, info.allocatable(resource));
      nodes.push(unlentOn(whole, info, resource));
    });
    isTooLarge ||= count > largest;
    if (largest === 0) message += ` No node lends ${resource}.`;
    else if (count > largest) message += ` The largest node that lends has ${largest} ${resource}.`;
    else message += byCause(nodes, withFigures ? `${all} ${resource}` : undefined);
  }
  return { message, isTooLarge };
}

const CAUSES = {
  used: 'in use or about to be',
  borrowed: 'lent already',
  keptEmpty: 'kept empty by their owners',
  recent: 'idle for less than afterIdle',
  booked: 'about to go to a booking',
  refused: 'on a node where an owner cannot start',
};

type Unlent = Partial<Record<keyof typeof CAUSES, number>> & { readonly next?: number };

/** Without `all`, it names the causes and no figure. */
function byCause(nodes: readonly Unlent[], all: string | undefined): string {
  const parts = Object.entries(CAUSES).flatMap(([cause, words]) => {
    const units = nodes.reduce((sum, node) => sum + (node[cause as keyof typeof CAUSES] ?? 0), 0);
    if (units === 0) return [];
    return all === undefined ? words : `${units} ${words}`;
  });
  if (parts.length === 0) return '';
  if (all === undefined) return ` GPUs on nodes that lend are: ${parts.join(', ')}.`;
  const next = nodes.reduce((first, node) => Math.min(first, node.next ?? Infinity), Infinity);
  const later = next < Infinity ? ` The next idle hold can be lent from ${timestamp(next)}.` : '';
  return ` Of the ${all} on nodes that lend: ${parts.join(', ')}.${later}`;
}

function unlentOn(cluster: Cluster, info: NodeInfo, resource: string): Unlent {
  const { name } = info;
  if (hasRefusedOwner(cluster, name)) return { refused: info.allocatable(resource) };
  const { raw, reserved, assumed, borrowed } = cluster.account(name, resource);
  const kept = cluster.objects.claims
    .by('node', name)
    .filter((claim) => heldOn(claim) === name && unitsIn(cluster, claim, resource) > 0)
    .filter((claim) => lendableFrom(cluster, claim) > cluster.now());
  const units = { used: raw + reserved + assumed, keptEmpty: 0, recent: 0 };
  let next = Infinity;
  for (const claim of kept) {
    const from = lendableFrom(cluster, claim);
    const isEmptied = claim.phase === 'Bound' && isKeptEmpty(cluster, claim);
    units[from < Infinity ? 'recent' : isEmptied ? 'keptEmpty' : 'used'] += claim.count;
    next = Math.min(next, from);
  }
  const booked = bookedSoon(cluster, name, resource, kept);
  // A borrower that is leaving is on units that are counted above.
  const left = info.allocatable(resource) - units.used - units.keptEmpty - units.recent - booked;
  return { ...units, booked, borrowed: Math.max(0, Math.min(borrowed, left)), next };
}
