// A span in which nothing about one use of GPUs changed. Times are whole seconds, in milliseconds.

export const INTERVAL_KINDS = ['claim', 'raw', 'borrowed', 'booked'] as const;
export type IntervalKind = (typeof INTERVAL_KINDS)[number];

export interface Use {
  readonly count: number;
  readonly node: string;
  readonly state: 'idle' | 'used';
  /** `vmi/NAME` or `pod/NAME`. */
  readonly consumer?: string | undefined;
}

export interface Interval extends Use {
  /** `SERIES.PLACE`. A series is a claim's UID, or a pod's UID and a resource name. Places count from 0. */
  readonly id: string;
  readonly kind: IntervalKind;
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  readonly className: string;
  readonly start: number;
  /** Excluded; undefined while it lasts. Once it has an end, an interval never changes. */
  readonly end?: number | undefined;
  readonly cause?: string | undefined;
  /** The end is only the time at which we noticed. */
  readonly estimated?: true | undefined;
  /** It stands for several intervals, whose detail was given up. */
  readonly merged?: true | undefined;
}

/** What the rules may ask of the leader's recorder. */
export interface Recording {
  /** False where no history is kept. Every interval then counts as stored. */
  isKept(): boolean;
  isStored(interval: Interval): boolean;
  /** Whether a namespace has made more intervals today than it may. */
  isOverLimit(namespace: string): boolean;
  /** When the usage record of a claim that has no intervals yet was created, by the claim's UID. */
  recordCreatedAt(uid: string): number | undefined;
  /** Whether the consumer of an open interval had ended before we began to lead. */
  endedUnseen(interval: Interval): boolean;
}

export function wholeSecond(ms: number): number {
  return Math.floor(ms / 1000) * 1000;
}

export function seriesOf({ id }: Pick<Interval, 'id'>): string {
  return id.slice(0, id.lastIndexOf('.'));
}

function placeIn({ id }: Pick<Interval, 'id'>): number {
  return Number(id.slice(id.lastIndexOf('.') + 1));
}

export function nextId(series: string, last: Interval | undefined): string {
  return `${series}.${last ? placeIn(last) + 1 : 0}`;
}

export function isOpen(interval: Interval | undefined): boolean {
  return interval !== undefined && interval.end === undefined;
}

/** Whether `interval` says more of its series than `known`, the last that we know of it. */
export function isNews(interval: Interval, known: Interval | undefined): boolean {
  if (!known) return true;
  return interval.id === known.id ? isOpen(known) && !isOpen(interval) : placeIn(interval) > placeIn(known);
}

/** Clocks differ between replicas, so an end is kept from coming before its start. */
export function closed(interval: Interval, at: number, cause: string, estimated = false): Interval {
  const end = Math.max(interval.start, wholeSecond(at));
  return { ...interval, end, cause, ...(estimated && { estimated }) };
}

/** A time in a message, as Kubernetes writes it. */
export function timeText(ms: number): string {
  return new Date(ms).toISOString().replace('.000', '');
}
