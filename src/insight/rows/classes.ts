import { serves } from '../../../policy/fit/eligibility.js';
import type { Cluster } from '../../../policy/model/cluster.js';
import type { GpuClass } from '../../../policy/model/objects.js';
import { isEmpty } from '../../../policy/model/units.js';
import { supplyOf } from '../../../policy/supply.js';
import type { ClassRow } from '../report.js';
import { step, type Steps } from '../steps.js';
import { countsOf } from './nodes.js';

export function* classRows(cluster: Cluster, classes: readonly GpuClass[]): Steps<ClassRow[]> {
  const rows: ClassRow[] = [];
  for (const gpuClass of classes) rows.push(yield* step(() => classRow(cluster, gpuClass)));
  return rows;
}

/** In one step, so that its figures add up. */
function classRow(cluster: Cluster, gpuClass: GpuClass): ClassRow {
  const { name, displayName, mode, resource, maxCount, perUnit, priorityClassName, status } = gpuClass;
  const { free, maxFreePerNode, problems: found } = supplyOf(cluster, gpuClass);
  const units = { inUse: 0, idle: 0, raw: 0, reserved: 0, free, unavailable: 0, overbooked: 0 };
  let [nodes, allocatable, unused] = [0, 0, 0];
  for (const { node } of cluster.nodes()) {
    if (!serves(node, gpuClass)) continue;
    const counts = countsOf(cluster.account(node.name, resource));
    nodes++;
    allocatable += counts.allocatable;
    unused += Math.max(0, counts.free);
    units.raw += counts.raw;
    units.reserved += counts.reserved;
    units.overbooked += Math.max(0, counts.held + counts.raw - counts.allocatable);
  }
  units.unavailable = unused - free;
  for (const { phase, count } of cluster.objects.claims.by('class', name)) {
    if (phase === 'Attached') units.inUse += count;
    if (phase === 'Bound') units.idle += count;
  }

  // A command that reads the cluster lacks the server's timers, and may lack its flags.
  const stored = (type: string): boolean =>
    status.conditions.some((one) => one.type === type && one.status === 'True');
  const problems = Object.entries({
    ...found,
    LostCapacity: found.LostCapacity || stored('LostCapacity'),
    ResourceNotManaged: found.ResourceNotManaged || stored('ResourceNotManaged'),
    PriorityClassNotFound: cluster.knows('priorityClasses')
      ? found.PriorityClassNotFound
      : stored('PriorityClassNotFound'),
  }).flatMap(([type, present]) => (present ? [type] : []));
  const largestOrder = Math.min(maxFreePerNode, maxCount);
  return {
    name,
    displayName,
    mode,
    resourceName: resource,
    nodes,
    allocatable,
    units,
    largestOrder,
    problems,
    perUnit: isEmpty(perUnit) ? undefined : perUnit,
    priorityClassName,
  };
}
