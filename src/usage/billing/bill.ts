// From totals and prices to the rows of a bill. Money is exact until it is rounded, once for each row.
import { Decimal } from 'decimal.js';
import { type Price, pricingOf } from '../../../policy/history/prices.js';
import type { Total } from '../../../policy/history/totals.js';
import { timestamp } from '../../runtime/clock.js';
import { daysOf } from './period.js';
import type { Dimension, UsageQuestion } from './question.js';

export const Money = Decimal.clone({
  precision: 60,
  rounding: Decimal.ROUND_HALF_UP,
  toExpNeg: -60,
  toExpPos: 60,
});

export const FIELDS = {
  day: 'day',
  namespace: 'namespace',
  claim: 'claim',
  node: 'node',
  class: 'className',
  kind: 'kind',
} as const satisfies Record<Dimension, string>;

export interface Row extends Partial<Record<(typeof FIELDS)[Dimension], string>> {
  /** Held or used. */
  gpuSeconds: number;
  idleGpuSeconds: number;
  /** The time between a booking and its start, which is no part of the two above. Absent if none. */
  bookedGpuSeconds?: number;
  /** A decimal number, as text so that no reader rounds it. */
  cost?: string;
  currency?: string;
}

export interface Bill {
  readonly from: string;
  readonly to: string;
  readonly rows: readonly Row[];
}

/** A total with its day, if the bill is by day, and its price, if there are prices. */
export interface Charge {
  readonly total: Total;
  readonly day: string | undefined;
  readonly price: Pick<Price, 'amount' | 'currency' | 'line'> | undefined;
}

export function chargesOf(
  question: UsageQuestion,
  totals: readonly Total[],
  prices?: readonly Price[],
): Charge[] {
  const days = question.by.includes('day') ? [...daysOf(question)] : [];
  const known = new Map<string, Charge['price']>();
  const priceOf = (total: Total, all: readonly Price[]): Charge['price'] => {
    const key = [total.className, total.namespace, total.kind, total.from].join('/');
    return known.get(key) ?? known.set(key, requirePrice(all, total)).get(key);
  };
  return totals.map((total) => ({
    total,
    day: days.findLast(([start]) => start <= total.from)?.[1],
    price: prices && priceOf(total, prices),
  }));
}

function requirePrice(prices: readonly Price[], total: Total): Charge['price'] {
  const pricing = pricingOf(prices, total);
  if (pricing.is === 'priced') return pricing.price;
  if (pricing.is === 'free')
    return { amount: '0', currency: pricing.currency ?? prices[0]?.currency ?? '', line: 0 };
  const use = `class ${total.className} (namespace ${total.namespace}, kind ${total.kind}, from ${timestamp(total.from)})`;
  if (pricing.is === 'missing') throw new Error(`no price applies to ${use}; add a row for it`);
  const lines = pricing.prices.map(({ line }) => line).sort((a, b) => a - b);
  throw new Error(
    `the prices on lines ${lines.join(' and ')} tie for ${use}; add a row with both namespace and kind`,
  );
}

/** The charges with the same key together, in the order of the keys. */
export function grouped(
  charges: readonly Charge[],
  keyOf: (charge: Charge) => unknown[],
): [Charge, ...Charge[]][] {
  const groups = new Map<string, [Charge, ...Charge[]]>();
  for (const charge of charges) {
    const key = keyOf(charge).join('\0');
    if (!groups.get(key)?.push(charge)) groups.set(key, [charge]);
  }
  return [...groups].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, group]) => group);
}

export function secondsOf(charges: readonly Charge[]): number {
  return charges.reduce((sum, { total }) => sum + total.gpuSeconds, 0);
}

const digits = new Map<string, number>();

/** To the currency's smallest unit, with a half rounded up. */
export function rounded(amount: Decimal, currency: string): string {
  if (!digits.has(currency)) {
    const format = new Intl.NumberFormat('en', { style: 'currency', currency });
    digits.set(currency, format.resolvedOptions().maximumFractionDigits ?? 2);
  }
  return amount.toFixed(digits.get(currency) ?? 2);
}

export function costOf(charges: readonly Charge[], currency: string): string {
  const sum = charges.reduce(
    (sum, { total, price }) => sum.plus(new Money(price?.amount ?? 0).times(total.gpuSeconds)),
    new Money(0),
  );
  return rounded(sum.dividedBy(3600), currency);
}

export function hoursOf(seconds: number, decimals: number): string {
  return new Money(seconds).dividedBy(3600).toFixed(decimals);
}

/** Amounts in different currencies are never added: each has a row of its own. */
export function billOf(question: UsageQuestion, totals: readonly Total[], prices?: readonly Price[]): Bill {
  const valuesOf = ({ total, day }: Charge): [string, string | undefined][] =>
    question.by.map((by) => [
      FIELDS[by],
      by === 'day' ? day : by === 'claim' ? total.name : total[FIELDS[by]],
    ]);
  const groups = grouped(chargesOf(question, totals, prices), (charge) => [
    ...valuesOf(charge).map(([, value]) => value),
    charge.price?.currency,
  ]);
  const rows = groups.map((charges): Row => {
    const currency = charges[0].price?.currency;
    const held = charges.filter(({ total }) => total.kind !== 'booked');
    const bookedGpuSeconds = secondsOf(charges) - secondsOf(held);
    return {
      ...Object.fromEntries(valuesOf(charges[0])),
      gpuSeconds: secondsOf(held),
      idleGpuSeconds: secondsOf(held.filter(({ total }) => total.state === 'idle')),
      ...(bookedGpuSeconds > 0 && { bookedGpuSeconds }),
      ...(currency !== undefined && { cost: costOf(charges, currency), currency }),
    };
  });
  return { from: timestamp(question.from), to: timestamp(question.to), rows };
}
