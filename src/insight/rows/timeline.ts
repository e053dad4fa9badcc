// A class's GPUs from now on, as terms end and bookings start.
import { conflictingWith, ineligibility, serves } from '../../../policy/fit/eligibility.js';
import { stepsOf } from '../../../policy/model/calendar.js';
import type { Cluster } from '../../../policy/model/cluster.js';
import type { GpuClass } from '../../../policy/model/objects.js';
import { timestamp } from '../../runtime/clock.js';
import type { TimelineStep } from '../report.js';
import { collect, each, sorted, type Steps } from '../steps.js';

export const MOST_STEPS = 200;
const FIGURES = ['taken', 'booked', 'free'] as const;
/** Whatever is overdue is about to happen, and counts as the present. */
const PRESENT = 0;

type Figures = Record<(typeof FIGURES)[number], number>;

/** Undefined if nothing on the class's nodes has a date. */
export function* timelineOf(cluster: Cluster, gpuClass: GpuClass): Steps<TimelineStep[] | undefined> {
  if (cluster.datedNodes().size === 0) return undefined;
  const changes = yield* changesOf(cluster, gpuClass);
  if (changes.size < 2) return undefined;
  const running = { taken: 0, booked: 0, free: 0 };
  const steps = yield* collect(yield* sorted([...changes], ([a], [b]) => a - b), ([at, change]) => {
    if (at !== PRESENT && FIGURES.every((figure) => change[figure] === 0)) return undefined;
    for (const figure of FIGURES) running[figure] += change[figure];
    return { at, ...running };
  });
  return thinned(steps).map(({ at, ...figures }) => ({
    from: at === PRESENT ? undefined : timestamp(at),
    ...figures,
  }));
}

/** By time, how much each figure changes then. */
function* changesOf(cluster: Cluster, gpuClass: GpuClass): Steps<Map<number, Figures>> {
  const [{ resource }, now] = [gpuClass, cluster.now()];
  const conflicting = conflictingWith(cluster, gpuClass);
  const changes = new Map<number, Figures>();
  const add = (time: number, figure: keyof Figures, units: number): void => {
    const at = time > now ? time : PRESENT;
    const change = changes.get(at) ?? { taken: 0, booked: 0, free: 0 };
    change[figure] += units;
    changes.set(at, change);
  };
  yield* each(cluster.nodes(), (info) => {
    if (!serves(info.node, gpuClass)) return;
    const entries = cluster.calendar(info.name, resource);
    const freeNow = info.free(resource) + info.booked(resource);
    add(now, 'taken', info.allocatable(resource) - freeNow);
    for (const { from, until, units } of entries) {
      if (from !== undefined) add(from, 'booked', units);
      if (until < Infinity) add(until, from === undefined ? 'taken' : 'booked', -units);
    }
    if (ineligibility(info.node, gpuClass, conflicting, now)) return;
    let before = 0;
    for (const [at, gain] of [[now, 0] as const, ...stepsOf(entries)]) {
      const free = Math.max(0, freeNow + gain);
      add(at, 'free', free - before);
      before = free;
    }
  });
  return changes;
}

/** Neighbours are joined, and show the one with the fewest free: a timeline never promises too much. */
function thinned<T extends Figures & { at: number }>(steps: readonly T[]): T[] {
  const size = Math.ceil(steps.length / MOST_STEPS);
  return steps.flatMap((first, index) => {
    if (index % size > 0) return [];
    const group = steps.slice(index, index + size);
    return { ...group.reduce((least, other) => (other.free < least.free ? other : least)), at: first.at };
  });
}
