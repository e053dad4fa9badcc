// What would unblock a wait. The policy's messages go to tenants; this may name nodes and other tenants.
import type { Demand } from '../../../policy/fit/demand.js';
import { filterStatus, fits, hasRoom, isEligible } from '../../../policy/fit/filters.js';
import { shortfall } from '../../../policy/fit/room.js';
import { resourceOf } from '../../../policy/model/cluster.js';
import { total } from '../../../policy/model/units.js';
import type { WaitReason } from '../../../policy/model/wait.js';
import { LABEL } from '../../api/keys.js';
import { counted, some } from '../text/layout.js';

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
  Scheduler: "The GPUs are not the cause: mend what the scheduler's message names.",
};

export function adviceFor(reason: WaitReason, demand?: Demand): string[] {
  const specific = demand ? [nearestMiss(demand), closedWithRoom(demand)] : [];
  return [...specific.filter((line) => line !== undefined), BY_REASON[reason]];
}

/** The usable node that lacks least, and who holds idle GPUs there. */
function nearestMiss(demand: Demand): string | undefined {
  const { cluster, units } = demand;
  const [nearest] = [...cluster.nodes()]
    .filter((node) => fits(demand, node, [hasRoom]))
    .filter((node) => Object.entries(units).every(([resource, count]) => node.allocatable(resource) >= count))
    .map((node) => ({ name: node.name, lacks: total(shortfall(demand, node)) }))
    .filter(({ lacks }) => lacks > 0)
    .sort((a, b) => a.lacks - b.lacks || (a.name < b.name ? -1 : 1));
  if (!nearest) return undefined;
  const idle = cluster.objects.claims
    .by('node', nearest.name)
    .filter((claim) => claim.phase === 'Bound' && (resourceOf(cluster, claim) ?? '') in units)
    .map(({ key, count }) => `${key} (${count})`)
    .sort();
  const holders = idle.length > 0 ? ` Idle claims there: ${some(idle)}.` : '';
  return `Free ${counted(nearest.lacks, 'GPU')} on ${nearest.name}.${holders}`;
}

function closedWithRoom(demand: Demand): string | undefined {
  const closed = [...demand.cluster.nodes()].flatMap((node) => {
    const why = fits(demand, node, [isEligible]) ? filterStatus(demand, node)?.reason : undefined;
    return why === undefined || why === 'NotServed' || why === 'Evicted' ? [] : `${node.name} (${why})`;
  });
  return closed.length > 0 ? `Open a node that has room: ${some(closed.sort())}.` : undefined;
}
