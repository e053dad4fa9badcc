import { demandOf } from '../../../policy/fit/demand.js';
import { serves } from '../../../policy/fit/eligibility.js';
import type { Cluster } from '../../../policy/model/cluster.js';
import type { GpuClass } from '../../../policy/model/objects.js';
import { isEmpty } from '../../../policy/model/units.js';
import { orderRequest } from '../../../policy/plan/requests.js';
import { timesFitting } from '../../../policy/fit/filters.js';
import { supplyOf } from '../../../policy/supply.js';
import type { ClassRow } from '../report.js';
import { each, step, type Steps } from '../steps.js';
import { countsOf } from './nodes.js';
import { timelineOf } from './timeline.js';

export function* classRows(cluster: Cluster, classes: readonly GpuClass[]): Steps<ClassRow[]> {
  const rows: ClassRow[] = [];
  for (const gpuClass of classes) rows.push(yield* classRow(cluster, gpuClass));
  return rows;
}

/** The same, with their timelines. */
export function* datedClassRows(cluster: Cluster, classes: readonly GpuClass[]): Steps<ClassRow[]> {
  const rows: ClassRow[] = [];
  for (const gpuClass of classes)
    rows.push({ ...(yield* classRow(cluster, gpuClass)), timeline: yield* timelineOf(cluster, gpuClass) });
  return rows;
}

function* classRow(cluster: Cluster, gpuClass: GpuClass): Steps<ClassRow> {
  const { name, displayName, mode, resource, maxCount, perUnit, priorityClassName, status } = gpuClass;
  const { maxFreePerNode, problems: found } = yield* step(() => supplyOf(cluster, gpuClass));
  const claims = cluster.objects.claims.by('class', name);
  const units = { inUse: 0, idle: 0, raw: 0, reserved: 0, booked: 0, free: 0, unavailable: 0, overbooked: 0 };
  let [nodes, allocatable, borrowed] = [0, 0, 0];
  const one = demandOf(cluster, orderRequest('', name, 1));
  // A command that reads the cluster lacks the server's timers, and may lack its flags.
  const stored = (type: string): boolean =>
    status.conditions.some((it) => it.type === type && it.status === 'True');
  const bindsNothing = gpuClass.deleting || found.ResourceNotManaged === true || stored('ResourceNotManaged');
  // Each node is counted in one step, so its free units are never also among the others.
  yield* each(cluster.nodes(), (info) => {
    if (!serves(info.node, gpuClass)) return;
    const counts = countsOf(cluster.account(info.name, resource));
    const free = 'reason' in one || bindsNothing ? 0 : timesFitting(one, info);
    nodes++;
    allocatable += counts.allocatable;
    borrowed += counts.borrowed ?? 0;
    units.free += free;
    units.booked += counts.booked ?? 0;
    units.unavailable += Math.max(0, counts.free) - (counts.booked ?? 0) - free;
    units.raw += counts.raw;
    units.reserved += counts.reserved;
    units.overbooked += Math.max(0, counts.held + counts.raw - counts.allocatable);
  });
  for (const { phase, count } of claims) {
    if (phase === 'Attached') units.inUse += count;
    if (phase === 'Bound') units.idle += count;
  }

  const problems = Object.entries({
    ...found,
    LostCapacity: found.LostCapacity || stored('LostCapacity'),
    ResourceNotManaged: found.ResourceNotManaged || stored('ResourceNotManaged'),
    PriorityClassNotFound: cluster.knows('priorityClasses')
      ? found.PriorityClassNotFound
      : stored('PriorityClassNotFound'),
  }).flatMap(([type, present]) => (present ? [type] : []));
  const largestOrder = bindsNothing ? 0 : Math.min(maxFreePerNode, maxCount);
  return {
    name,
    displayName,
    mode,
    resourceName: resource,
    nodes,
    allocatable,
    units,
    borrowed,
    largestOrder,
    problems,
    perUnit: isEmpty(perUnit) ? undefined : perUnit,
    priorityClassName,
  };
}
