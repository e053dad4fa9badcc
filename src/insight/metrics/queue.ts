// The samples of groups and earmarks. Every phase and every class has a series.
import type { Cluster } from '../../../policy/model/cluster.js';
import type { Earmark } from '../../../policy/model/earmark.js';
import type { GroupPhase } from '../../../policy/model/group.js';
import { total } from '../../../policy/model/units.js';

export type Sample = readonly [labels: readonly string[], value: number];

const PHASES: readonly GroupPhase[] = ['Pending', 'Booked', 'Bound', 'Degraded', 'Expired'];

export function groupsByPhase({ objects }: Cluster): Sample[] {
  const groups = [...objects.groups.values()];
  return PHASES.map((phase) => [[phase], groups.filter((group) => group.phase === phase).length]);
}

function byClass(cluster: Cluster, value: (earmarks: Earmark[], reserveAfter: number) => number): Sample[] {
  return [...cluster.objects.classes.values()].map(({ name, reserveAfter = Infinity }) => {
    const earmarks = cluster.earmarks().filter(({ className }) => className === name);
    return [[name], value(earmarks, reserveAfter)];
  });
}

export function reserveAfterSeconds(cluster: Cluster): Sample[] {
  return byClass(cluster, (_earmarks, reserveAfter) => reserveAfter / 1000);
}

/** A spare ends by itself, so it is never overdue. */
export function earmarkAges(cluster: Cluster): Sample[] {
  const now = cluster.now();
  return byClass(
    cluster,
    (earmarks) => (now - (earmarks.find(({ isSpare }) => !isSpare)?.since ?? now)) / 1000,
  );
}

export function earmarkedUnits(cluster: Cluster): Sample[] {
  return byClass(cluster, (earmarks) =>
    earmarks.flatMap(({ nodes }) => [...nodes.values()]).reduce((sum, units) => sum + total(units), 0),
  );
}
