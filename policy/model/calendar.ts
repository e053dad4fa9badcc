// The calendar: how a node's free units change as terms end and bookings start. A node without dates has none.
import type { Cluster, NodeInfo } from './cluster.js';
import { isOpen } from './objects.js';
import { mergedByFit, whatIf } from './what-if.js';

/** The start is included and the end is not. */
export interface Span {
  /** Undefined for the present. */
  readonly from: number | undefined;
  readonly until: number;
}

export const FOR_EVER: Span = { from: undefined, until: Infinity };
/** No booking overlaps it. */
export const THIS_INSTANT: Span = { from: undefined, until: -Infinity };

/** Units that are taken for a span. If that is from the present, they are in the node's account already. */
export interface Entry extends Span {
  /** Of the claim. */
  readonly uid: string;
  readonly units: number;
}

export function isDated({ from, until }: Span): boolean {
  return from !== undefined || until !== Infinity;
}

export function overlaps(a: Span, b: Span): boolean {
  return (a.from ?? -Infinity) < b.until && (b.from ?? -Infinity) < a.until;
}

/** Each time at which something changes, in order, with how many more units than now are free from then on. */
export function stepsOf(entries: readonly Entry[]): [at: number, gain: number][] {
  const changes = new Map<number, number>();
  for (const { from, until, units } of entries) {
    if (from !== undefined) changes.set(from, (changes.get(from) ?? 0) - units);
    if (until < Infinity) changes.set(until, (changes.get(until) ?? 0) + units);
  }
  let gain = 0;
  return [...changes].sort(([a], [b]) => a - b).map(([at, change]) => [at, (gain += change)]);
}

/**
 * How many more units than now are free throughout a span; negative if fewer. It does not depend on the clock:
 * a term that is over counts as held until it has been ended.
 */
export function gainDuring(entries: readonly Entry[], { from = -Infinity, until }: Span): number {
  let least = 0;
  for (const [at, gain] of stepsOf(entries)) {
    if (at <= from) least = gain;
    else if (at < until) least = Math.min(least, gain);
  }
  return least;
}

/** The first time from `earliest` on at which the gain is at least `needed` for `length`. */
export function firstTimeWith(
  entries: readonly Entry[],
  needed: number,
  earliest: number,
  length: number,
): number {
  let start = needed <= 0 ? earliest : Infinity;
  for (const [at, gain] of stepsOf(entries)) {
    if (start < Infinity && at >= start + length) break;
    if (gain < needed) start = Infinity;
    else start = Math.min(start, Math.max(at, earliest));
  }
  return start;
}

/**
 * The cluster as a request for some span sees it: `free` is what stays free throughout. Otherwise that is for
 * ever. The entries of the claims in `ignoring` are left out.
 */
export function during(
  base: Cluster,
  spanOf: (resource: string) => Span,
  ignoring: ReadonlySet<string> = new Set(),
): Cluster {
  const dated = base.datedNodes();
  if (dated.size === 0) return base;
  const seen = (info: NodeInfo): NodeInfo => {
    if (!dated.has(info.name)) return info;
    const known: Record<string, number> = {};
    const entriesOf = (resource: string): readonly Entry[] =>
      base.calendar(info.name, resource).filter(({ uid }) => !ignoring.has(uid));
    const booked = (resource: string): number =>
      (known[resource] ??= -gainDuring(entriesOf(resource), spanOf(resource)));
    return {
      name: info.name,
      node: info.node,
      allocatable: (resource) => info.allocatable(resource),
      free: (resource) => info.free(resource) + info.booked(resource) - booked(resource),
      booked,
    };
  };
  const node = (name: string): NodeInfo | undefined => {
    const info = base.node(name);
    return info && seen(info);
  };
  let own: NodeInfo[] | undefined;
  const cluster: Cluster = {
    ...base,
    node,
    *nodes() {
      for (const info of base.nodes()) yield seen(info);
    },
    withRoom(resource, units, onlyOpen) {
      own ??= [...dated].flatMap((name) => node(name) ?? []);
      const usable = own.filter((info) => !onlyOpen || isOpen(info.node));
      return mergedByFit(resource, units, usable, base.withRoom(resource, units, onlyOpen), dated);
    },
    with: (more) => whatIf(cluster, more),
  };
  return cluster;
}
