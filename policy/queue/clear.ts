import { preFilter } from '../fit/demand.js';
import { earmarkOf } from '../fit/earmarked.js';
import { assign, lacks } from '../fit/room.js';
import { type Cluster, unitsOf } from '../model/cluster.js';
import type { Assignment, Request } from '../model/request.js';
import { bestFit } from '../plan/best-fit.js';
import { movableSets } from '../plan/movable.js';

const MOST_SETS_TRIED = 16;

/**
 * The next move of an idle hold off the nodes that are earmarked for a request. They leave one by one, as units
 * come free elsewhere: a busy fleet never has room for all of them at once.
 */
export function moveOffEarmark(cluster: Cluster, request: Request): Assignment | undefined {
  const earmark = earmarkOf(cluster, request);
  if (!earmark || !cluster.settings.compaction || cluster.calmSince() === Infinity) return undefined;
  let tries = MOST_SETS_TRIED;
  for (const [name, units] of earmark.nodes) {
    const node = cluster.node(name);
    const lacking = Object.keys(units).filter(
      (resource) => node && lacks(node, resource, units[resource] ?? 0),
    );
    const isChanging = cluster.objects.claims.by('node', name).some((claim) => cluster.destinationOf(claim));
    for (const set of lacking.length > 0 && !isChanging ? movableSets(cluster, name, request) : []) {
      if (!lacking.some((resource) => resource in unitsOf(cluster, set.members))) continue;
      if (set.members.some(({ claim }) => claim?.phase === 'Booked')) continue;
      if (tries-- === 0) return undefined;
      const demand = preFilter(cluster, { ...set, feasible: (other) => other.name !== name });
      const to = 'reason' in demand ? undefined : bestFit(demand);
      if (to && !('reason' in demand)) return assign(demand, to.name);
    }
  }
  return undefined;
}
