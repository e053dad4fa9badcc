// The JSON of GET /explain, and of `explain -o json`.
import type { Asked } from '../../../policy/model/objects.js';
import type { Units } from '../../../policy/model/units.js';
import type { BudgetRow, ClaimRow, HostCounts } from '../report.js';

export type Question =
  | { readonly kind: 'vm' | 'vmi' | 'pod' | 'claim'; readonly namespace: string; readonly name: string }
  | { readonly kind: 'node'; readonly name: string }
  | {
      readonly kind: 'order';
      readonly namespace: string;
      readonly className: string;
      readonly count: number;
      readonly dates?: Omit<Asked, 'count'>;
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
  readonly namespace: string;
  readonly object: string;
  readonly count: number;
  readonly usedBy?: string | undefined;
  /** The start of a claim that is Booked. */
  readonly bookedFrom?: string | undefined;
  /** A raw pod is evicted, and has no hold to lose. */
  readonly fate: 'move' | 'keep' | 'lose' | 'evict';
  readonly to?: string | undefined;
  readonly why: string;
}

export interface Drain {
  readonly node: string;
  readonly safe: boolean;
  readonly rows: readonly DrainRow[];
}

/** The question is malformed (400), is about something that is not there (404), or is one too many (429). */
export class QuestionError extends Error {
  constructor(
    readonly status: 400 | 404 | 429,
    message: string,
  ) {
    super(message);
  }
}
