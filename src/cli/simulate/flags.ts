// Readers of the flags of `simulate`.
import { InvalidArgumentError } from 'commander';
import { duration, list, oneTo } from '../flags.js';
import type { Mix } from './generate.js';
import { WAIT_LIMITS } from './wait/compare.js';
import { type Fleet, MAX_GPUS_PER_NODE, MAX_NODES, MAX_REPLICAS } from './workload.js';

const MOST_DEMAND = 200;

/** NaN if it is none. */
function percentage(text: string): number {
  const value = Number(/^(\d+(?:\.\d+)?)%?$/.exec(text)?.[1]);
  // 0.9 is far more likely to mean 90% than 0.9%.
  return value >= 1 || value === 0 || text.endsWith('%') ? value : NaN;
}

export function percent(text: string): number {
  if (percentage(text) <= 100) return percentage(text);
  throw new InvalidArgumentError('Write a percentage such as 90%.');
}

export function demand(text: string): number {
  // 1.1 is far more likely to mean 110% than 1.1%.
  const least = text.endsWith('%') ? 1 : MOST_DEMAND / 100 + 1;
  if (percentage(text) >= least && percentage(text) <= MOST_DEMAND) return percentage(text);
  throw new InvalidArgumentError(`Write a percentage from 1% to ${MOST_DEMAND}%, such as 95%.`);
}

/** A duration of whole seconds, in milliseconds. */
export function seconds(text: string): number {
  const ms = duration(text);
  if (ms % 1000 !== 0) throw new InvalidArgumentError('Write whole seconds.');
  return ms;
}

export function someSeconds(text: string): number {
  const ms = seconds(text);
  if (ms === 0) throw new InvalidArgumentError('Write at least 1s.');
  return ms;
}

/** May be repeated. */
export function durations(text: string, earlier: readonly number[] = []): number[] {
  const items = list(text);
  const all = [...new Set([...earlier, ...(items.length > 0 ? items : ['']).map(seconds)])];
  if (all.length > WAIT_LIMITS.runs)
    throw new InvalidArgumentError(`Give at most ${WAIT_LIMITS.runs} durations.`);
  return all;
}

export function mix(text: string): Mix {
  const sizes = text.split(',').map((item) => {
    const [, replicas = '1', count, weight] =
      /^(?:([1-9]\d*)x)?([1-9]\d*)[=:](\d+(?:\.\d+)?)%?$/i.exec(item.trim()) ?? [];
    if (Number(replicas) > MAX_REPLICAS)
      throw new InvalidArgumentError(`A group has at most ${MAX_REPLICAS} members.`);
    return { count: Number(count), replicas: Number(replicas), weight: Number(weight) };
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
