import type { Row } from './figures.js';
import type { Rig } from './rig.js';

/** The sizes of a run; main.ts has a flag for each. */
export interface Plan {
  /** Ascending. */
  readonly nodes: readonly number[];
  readonly pods: number;
  readonly bursts: number;
  readonly rounds: number;
  readonly calls: number;
  readonly otherPods: number;
  readonly waiting: number;
  readonly lifetimes: number;
  readonly orders: number;
  readonly intervals: number;
  readonly rows: number;
  readonly rest: number;
  readonly scales: readonly number[];
  readonly leaseDuration: number;
}

/** A section that never calls `rig` needs no control plane. */
export type Section = (plan: Plan, rig: () => Promise<Rig>, termination: AbortSignal) => Promise<Row[]>;
