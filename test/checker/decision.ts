import type { Json } from '../support/api/json.js';
import type { History, Horizon } from './history.js';

export type PromiseName =
  'P1' | 'P2' | 'P3' | 'P4' | 'P5' | 'P6' | 'P7' | 'P8' | 'P9' | 'P11' | 'P12' | 'P13';

export type Finding = readonly [promise: PromiseName, message: string];

/** One write of ours, already recorded in `history`. */
export interface Decision {
  readonly history: History;
  readonly horizon: Horizon;

  readonly at: number;
  readonly key: string;
  /** `before` is undefined for a creation, and `after` for a deletion. */
  readonly before: Json;
  readonly after: Json;
}
