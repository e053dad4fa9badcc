// A class's finalizer and status. Every tenant may read classes, so nothing here names a node or a tenant.
import type { Cluster } from '../../policy/model/cluster.js';
import type { GpuClass } from '../../policy/model/objects.js';
import { type ClassProblem, supplyOf } from '../../policy/supply.js';
import { type Statement, withConditions } from '../api/conditions.js';
import { FINALIZER } from '../api/keys.js';
import type { Effect } from '../commit/executor.js';
import { patch } from '../commit/writes.js';
import type { Timers } from '../queue/queue.js';

/** The status takes a look at every node, so it is worked out at most this often. */
export const CLASS_STATUS_MS = 500;

const AS_EXPECTED = { status: 'False', reason: 'AsExpected', message: '' };

export function reconcileClass(cluster: Cluster, timers: Timers, gpuClass: GpuClass): Effect[] {
  const { name, deleting, finalizers } = gpuClass;
  const write = (body: object | undefined): Effect[] =>
    body ? [{ do: 'write', write: patch('classes', gpuClass, body) }] : [];
  const others = finalizers.filter((finalizer) => finalizer !== FINALIZER.class);
  if (others.length === finalizers.length)
    return deleting ? [] : write({ metadata: { finalizers: [...others, FINALIZER.class] } });
  // A deleted class stays until its last Bound, Attached or Lost claim is gone.
  if (
    deleting &&
    cluster.objects.claims.by('class', name).every(({ uid }) => cluster.chargesOf(uid).length === 0)
  )
    return write({ metadata: { finalizers: others } });
  const beat = Math.floor(cluster.now() / CLASS_STATUS_MS);
  return timers.isNew(`status ${beat}`)
    ? write(statusPatch(cluster, gpuClass))
    : [{ at: (beat + 1) * CLASS_STATUS_MS }];
}

function statusPatch(cluster: Cluster, gpuClass: GpuClass): object | undefined {
  const { resource, status } = gpuClass;
  const { free, maxFreePerNode, problems } = supplyOf(cluster, gpuClass);
  const messages: Record<ClassProblem, string> = {
    LostCapacity: 'A node of this class is down or has lost GPUs, or a claim of it is Lost.',
    ResourceNameConflict: `Another class selects some of the same nodes for ${resource}. Those nodes take no new claims of either.`,
    ResourceNameNotPermitted: `KubeVirt's permittedHostDevices does not list ${resource}.`,
    ResourceNotManaged: `The scheduler does not ask about ${resource}, so this class binds nothing. Add it to the managed resources.`,
    PerUnitTooLarge:
      'No node of this class has as much as perUnit asks for one GPU, so it binds no new claims.',
    CannotLend:
      cluster.settings.mode === 'observe'
        ? 'gpu-ledger only observes, so this class lends nothing.'
        : "gpu-ledger may not evict a borrower, so this class lends nothing. Set the chart's evictions to true.",
    PriorityClassNotFound: `PriorityClass ${gpuClass.priorityClassName ?? ''} does not exist, so consumers cannot take their shares back.`,
  };
  const wanted = Object.entries(messages).map(
    ([type, message]): [string, Omit<Statement, 'type'> | undefined] => {
      const problem = problems[type as ClassProblem];
      return [
        type,
        problem ? { status: 'True', reason: type, message } : problem === false ? AS_EXPECTED : undefined,
      ];
    },
  );
  const conditions = withConditions(status.conditions, Object.fromEntries(wanted), cluster.now());
  const same =
    conditions === status.conditions && free === status.free && maxFreePerNode === status.maxFreePerNode;
  return same ? undefined : { status: { free, maxFreePerNode, conditions } };
}
