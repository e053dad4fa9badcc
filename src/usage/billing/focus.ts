// A bill in the FinOps Open Cost and Usage Specification (FOCUS), version 1.2.
import type { Price } from '../../../policy/history/prices.js';
import type { Total } from '../../../policy/history/totals.js';
import { timestamp } from '../../runtime/clock.js';
import { type Charge, chargesOf, costOf, grouped, hoursOf, Money, secondsOf } from './bill.js';
import { csvOf } from './csv.js';
import type { UsageQuestion } from './question.js';

export interface Issuer {
  readonly provider: string;
  readonly invoiceIssuer?: string | undefined;
}

/** The charges of one row, which share an object, a state and a price. */
interface Line extends Total {
  readonly question: UsageQuestion;
  readonly issuer: Issuer;
  readonly hours: string;
  readonly amount: string;
  readonly currency: string;
  readonly cost: string;
}

const idOf = ({ namespace, name, uid }: Line): string => `${namespace}/${name}/${uid}`;
const isHold = ({ kind }: Line): boolean => kind === 'claim';
/** Until a booking starts, nothing is held or consumed. */
const isBooking = ({ kind }: Line): boolean => kind === 'booked';
/** Idle time must name a reservation, so that of merged claims names their class. */
const reservationOf = (line: Line): string =>
  line.uid ? idOf(line) : `${line.namespace}/merged-${line.className}`;
/** The specification wants it to be exactly the unit price times the quantity. */
const unrounded = ({ amount, hours }: Line): string => new Money(amount).times(hours).toString();

/** An empty cell is a null. */
const COLUMNS: Readonly<Record<string, (line: Line) => string | false>> = {
  BilledCost: ({ cost }) => cost,
  BillingAccountId: ({ namespace }) => namespace,
  BillingAccountName: ({ namespace }) => namespace,
  BillingCurrency: ({ currency }) => currency,
  BillingPeriodEnd: ({ question }) => timestamp(question.to),
  BillingPeriodStart: ({ question }) => timestamp(question.from),
  CapacityReservationId: (line) => isHold(line) && reservationOf(line),
  CapacityReservationStatus: (line) => isHold(line) && (line.state === 'used' ? 'Used' : 'Unused'),
  ChargeCategory: () => 'Usage',
  ChargeClass: () => false,
  ChargeDescription: (line) =>
    `${line.className} GPUs: ${line.kind}${isBooking(line) ? '' : `, ${line.state}`}`,
  ChargeFrequency: () => 'Usage-Based',
  ChargePeriodEnd: ({ to }) => timestamp(to),
  ChargePeriodStart: ({ from }) => timestamp(from),
  ConsumedQuantity: (line) => (isBooking(line) ? hoursOf(0, 8) : line.hours),
  ConsumedUnit: () => 'GPU-Hours',
  ContractedCost: unrounded,
  ContractedUnitPrice: ({ amount }) => amount,
  EffectiveCost: ({ cost }) => cost,
  InvoiceIssuerName: ({ issuer }) => issuer.invoiceIssuer ?? issuer.provider,
  ListCost: unrounded,
  ListUnitPrice: ({ amount }) => amount,
  PricingQuantity: ({ hours }) => hours,
  PricingUnit: () => 'GPU-Hours',
  ProviderName: ({ issuer }) => issuer.provider,
  PublisherName: ({ issuer }) => issuer.provider,
  ResourceId: (line) => line.uid && idOf(line),
  ResourceName: ({ name }) => name,
  ResourceType: (line) => line.uid && (isHold(line) || isBooking(line) ? 'GPUClaim' : 'Pod'),
  ServiceCategory: () => 'Compute',
  ServiceName: () => 'GPUs',
  ServiceSubcategory: () => 'Other (Compute)',
  x_BookedGpuSeconds: (line) => String(isBooking(line) ? line.gpuSeconds : 0),
  x_GpuClass: ({ className }) => className,
  x_GpuSeconds: (line) => String(isBooking(line) ? 0 : line.gpuSeconds),
  x_Kind: ({ kind }) => kind,
  x_Node: ({ node }) => node,
};

/** The totals must be by claim. Booked time that costs nothing has no row. */
export function focusCsv(
  question: UsageQuestion,
  totals: readonly Total[],
  prices: readonly Price[],
  issuer: Issuer,
): string {
  const keyOf = ({ total, day, price }: Charge): unknown[] => {
    const { namespace, name, uid, className, kind, node, state } = total;
    return [day, namespace, name, uid, className, kind, node, state, price?.line];
  };
  const billed = chargesOf(question, totals, prices).filter(
    ({ total, price }) => total.kind !== 'booked' || Number(price?.amount) > 0,
  );
  const records = grouped(billed, keyOf).map((charges) => {
    const [{ total, price: { amount, currency } = { amount: '', currency: '' } }] = charges;
    const gpuSeconds = secondsOf(charges);
    const line: Line = {
      ...total,
      question,
      issuer,
      amount,
      currency,
      gpuSeconds,
      from: Math.min(...charges.map((each) => each.total.from)),
      to: Math.max(...charges.map((each) => each.total.to)),
      hours: hoursOf(gpuSeconds, 8),
      cost: costOf(charges, currency),
    };
    return Object.values(COLUMNS).map((cell) => cell(line) || null);
  });
  return csvOf(Object.keys(COLUMNS), records);
}
