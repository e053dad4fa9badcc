// CPU, memory and huge pages for people. A node's figures are seldom round, so an exact quantity is hard to read.
import type { Units } from '../../../policy/model/units.js';

const SUFFIXES = ['', 'Ki', 'Mi', 'Gi', 'Ti'];

/** Cores, or bytes to a tenth of the largest unit. What is wanted rounds up, so that it never looks like enough. */
export function amount(
  resource: string,
  value: number,
  round: (value: number) => number = Math.floor,
): string {
  if (resource === 'cpu') return String(value / 1000);
  const power = Math.max(
    0,
    SUFFIXES.findLastIndex((_, index) => Math.abs(value) >= 1024 ** index),
  );
  return `${round((10 * value) / 1024 ** power) / 10}${SUFFIXES[power] ?? ''}`;
}

/** Such as `cpu=8,memory=64Gi`. */
export function amounts(units: Units = {}): string {
  return Object.entries(units)
    .map(([resource, value]) => `${resource}=${amount(resource, value)}`)
    .join();
}
