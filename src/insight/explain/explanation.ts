// The JSON of GET /explain, and of `explain -o json`.
import type { Asked } from '../../../policy/model/claim.js';
import type { Requirement } from '../../../policy/model/node-rules.js';
import type { Units } from '../../../policy/model/units.js';
import type { Shape } from '../../../policy/plan/domains.js';
import type { BudgetRow, ClaimRow, EarmarkRow, GroupRow, HostCounts } from '../report.js';

export type ObjectKind = 'vm' | 'vmi' | 'pod' | 'job' | 'claim' | 'group';

export type Question =
  | { readonly kind: ObjectKind; readonly namespace: string; readonly name: string }
  | { readonly kind: 'node'; readonly name: string }
  | { readonly kind: 'node'; readonly selector: string; readonly requirements: readonly Requirement[] }
  | {
      readonly kind: 'order';
      readonly namespace: string;
      readonly className: string;
      readonly count: number;
      readonly dates?: Omit<Asked, 'count'>;
      /** For a group, of whose members `count` is the size. */
      readonly shape?: Shape | undefined;
    };

export interface NodeGroup {
  /** `Fits`, or what keeps it off these nodes. */
  readonly reason: string;
  readonly meaning: string;
  readonly count: number;
  /** The first few, with the most room first. */
  readonly nodes: readonly string[];
  /** By resource, the most that is free on one of them. */
  readonly mostFree: Readonly<Record<string, number>>;
}

/** The node that it is on or would go to, or else the one that lacks least. */
export interface NearestNode {
  readonly name: string;
  readonly host: Readonly<Record<string, HostCounts>>;
  /** Of each resource of the host that is short there: what it wants, and what would have to come free. */
  readonly wanted: Units;
  readonly lacks: Units;
}

/** The nodes with one value of a group's `topologyKey`, and how many members they would take. */
export interface DomainRow {
  readonly name: string;
  readonly nodes: number;
  readonly fitNow: number;
  readonly fitIfEmpty: number;
}

/** Those of a Job's pods that are alike. */
export interface PodsRow {
  /** `Placed`, a reason for waiting, or `Pending` for a pod that nothing has refused yet. */
  readonly state: string;
  readonly count: number;
  /** The first few. */
  readonly pods: readonly string[];
}

/** A claim or a raw pod that has GPUs on an earmarked node. */
export interface Occupant {
  readonly nodeName: string;
  readonly namespace: string;
  readonly object: string;
  readonly count: number;
  readonly usedBy?: string | undefined;
  readonly until?: string | undefined;
}

export interface Explanation {
  readonly object: string;
  readonly namespace: string;
  /** `Placed` has its GPUs, `Booked` will at its start, `Fits` could have them as it asks, and `Unconcerned` wants none. */
  readonly verdict: 'Placed' | 'Booked' | 'Fits' | 'Waits' | 'Unconcerned';
  /** For `Waits`. */
  readonly reason?: string | undefined;
  readonly message: string;
  readonly nodeName?: string | undefined;
  /** For an order with dates: the term that it would have. */
  readonly from?: string | undefined;
  readonly until?: string | undefined;
  /** For an order that finds no room, if a later start that its class allows would. */
  readonly earliestStart?: string | undefined;
  /** Among those that wait for room in its class, from 1. */
  readonly queuePosition?: number | undefined;
  /** The room that is kept for it, and who has yet to leave that. */
  readonly earmark?: (EarmarkRow & { readonly waitsFor: readonly Occupant[] }) | undefined;
  /** For an order of a group. */
  readonly replicas?: number | undefined;
  /** For a group with a `topologyKey`: the domain that it has or would have, and the few that come nearest. */
  readonly domain?: string | undefined;
  readonly domains?: readonly DomainRow[] | undefined;
  /** The group itself, or those of its claims. */
  readonly groups?: readonly GroupRow[] | undefined;
  /** For a Job. */
  readonly pods?: readonly PodsRow[] | undefined;
  readonly claims: readonly ClaimRow[];
  readonly nodes: readonly NodeGroup[];
  readonly nearest?: NearestNode | undefined;
  readonly budgets: readonly BudgetRow[];
  /** kube-scheduler's own words, while it calls the pod Unschedulable. */
  readonly scheduler?: string | undefined;
  /** What would unblock it. */
  readonly advice: readonly string[];
}

export interface DrainRow {
  /** Only in the answer for a selector. */
  readonly node?: string | undefined;
  readonly namespace: string;
  readonly object: string;
  readonly count: number;
  readonly usedBy?: string | undefined;
  /** The start of a claim that is Booked. */
  readonly bookedFrom?: string | undefined;
  /** A raw pod, a borrower or the consumer of a Terminating claim is evicted, and has no hold to lose. */
  readonly fate: 'move' | 'keep' | 'lose' | 'evict';
  readonly to?: string | undefined;
  readonly why: string;
}

/** Of one node, or of all that a selector matches, drained together. */
export type Drain = (
  { readonly node: string } | { readonly selector: string; readonly nodes: readonly string[] }
) & {
  readonly safe: boolean;
  readonly rows: readonly DrainRow[];
};

/** The question is malformed (400), is about something that is not there (404), or is one too many (429). */
export class QuestionError extends Error {
  constructor(
    readonly status: 400 | 404 | 429,
    message: string,
  ) {
    super(message);
  }
}
