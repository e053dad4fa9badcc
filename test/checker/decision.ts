import type { Json } from '../support/api/json.js';
import type { History, Horizon } from './history.js';

export type PromiseName =
  'P1' | 'P2' | 'P3' | 'P4' | 'P5' | 'P6' | 'P7' | 'P8' | 'P9' | 'P11' | 'P12' | 'P13' | 'P14';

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

/** Nothing is promised for a resource that no class names: the scheduler alone counts it. */
export function wasClassed({ history, horizon, after }: Decision, resource: string): boolean {
  const names = (gpuClass: Json) => gpuClass?.spec.source.devicePlugin?.resourceName === resource;
  return (
    after?.kind !== 'Pod' ||
    history.keys('GPUClass').some((key) => history.believable('GPUClass', key, horizon).every(names))
  );
}
