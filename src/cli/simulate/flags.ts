// Readers of the flags of `simulate`.
import { InvalidArgumentError } from 'commander';
import { oneTo } from '../flags.js';
import type { Mix } from './generate.js';
import { type Fleet, MAX_GPUS_PER_NODE, MAX_NODES } from './workload.js';

export function percent(text: string): number {
  const value = Number(/^(\d+(?:\.\d+)?)%?$/.exec(text)?.[1]);
  // 0.9 is far more likely to mean 90% than 0.9%.
  if (value <= 100 && (value >= 1 || value === 0 || text.endsWith('%'))) return value;
  throw new InvalidArgumentError('Write a percentage such as 90%.');
}

export function mix(text: string): Mix {
  const sizes = text.split(',').map((item) => {
    const [, count, weight] = /^([1-9]\d*)[=:](\d+(?:\.\d+)?)%?$/.exec(item.trim()) ?? [];
    return { count: Number(count), weight: Number(weight) };
  });
  const used = sizes.filter(({ weight }) => weight > 0);
  if (used.length === 0 || !sizes.every(({ weight }) => Number.isFinite(weight))) {
    throw new InvalidArgumentError('Write COUNT=WEIGHT pairs such as 1=70,8=30.');
  }
  return used;
}

/** May be repeated. */
export function fleets(text: string, earlier?: ReadonlyMap<string, Fleet>): ReadonlyMap<string, Fleet> {
  const given = text.split(',').map((item): [string, Fleet] => {
    const [, className, nodes = '', gpus = ''] = /^(.+)=(\d+)x(\d+)$/.exec(item.trim().toLowerCase()) ?? [];
    if (!className) throw new InvalidArgumentError('Write CLASS=NODESxGPUS, such as l40s=64x8.');
    return [className, { nodes: oneTo(MAX_NODES)(nodes), gpusPerNode: oneTo(MAX_GPUS_PER_NODE)(gpus) }];
  });
  return new Map([...(earlier ?? []), ...given]);
}
