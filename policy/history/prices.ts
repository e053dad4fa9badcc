// Which of the operator's prices applies to some GPU time.
import type { IntervalKind } from '../model/interval.js';

export interface Price {
  /** Of the price file. */
  readonly line: number;
  readonly className: string;
  readonly namespace: string | undefined;
  readonly kind: IntervalKind | undefined;
  /** -Infinity if it has always applied. */
  readonly from: number;
  /** For one GPU-hour, as a decimal number. */
  readonly amount: string;
  readonly currency: string;
}

interface Priced {
  readonly className: string;
  readonly namespace: string;
  readonly kind: IntervalKind;
  readonly from: number;
}

export type Pricing =
  | { readonly is: 'priced'; readonly price: Price }
  /** Booked time that no price names. It has the currency that the claim itself would have, if any. */
  | { readonly is: 'free'; readonly currency: string | undefined }
  | { readonly is: 'missing' }
  | { readonly is: 'tied'; readonly prices: readonly [Price, Price] };

const specificity = ({ namespace, kind }: Price): number => Number(!!namespace) + Number(!!kind);

export const differ = (a: Price, b: Price): boolean => a.amount !== b.amount || a.currency !== b.currency;

/** Of the rows in force, the most specific wins, and then the latest. A namespace and a kind weigh the same. */
export function pricingOf(prices: readonly Price[], use: Priced): Pricing {
  const [best, ...others] = prices
    .filter(
      ({ className, namespace = use.namespace, kind, from }) =>
        className === use.className &&
        namespace === use.namespace &&
        (kind === undefined ? use.kind !== 'booked' : kind === use.kind) &&
        from <= use.from,
    )
    .sort((a, b) => specificity(b) - specificity(a) || Number(b.from > a.from) - Number(a.from > b.from));
  if (!best && use.kind !== 'booked') return { is: 'missing' };
  if (!best) {
    const held = pricingOf(prices, { ...use, kind: 'claim' });
    return { is: 'free', currency: held.is === 'priced' ? held.price.currency : undefined };
  }
  const rival = others.find((other) => specificity(other) === specificity(best) && other.kind !== best.kind);
  return rival && differ(best, rival) ? { is: 'tied', prices: [best, rival] } : { is: 'priced', price: best };
}
