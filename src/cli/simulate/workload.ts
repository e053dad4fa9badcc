/** One order of a workload. All of a workload's times are in one unit. */
export interface Order {
  /** Empty when the workload has no classes. */
  readonly className: string;
  readonly arrival: number;
  /** Infinity for a hold that still runs. */
  readonly duration: number;
  readonly count: number;
  /** When its owner is stopped, measured from its arrival. */
  readonly idle: readonly Period[];
}

export type Period = readonly [from: number, to: number];

/** The nodes of one class. */
export interface Fleet {
  readonly nodes: number;
  readonly gpusPerNode: number;
}

export const MAX_ORDERS = 1_000_000;
export const MAX_NODES = 10_000;
export const MAX_GPUS_PER_NODE = 256;

export function isIdle({ arrival, idle }: Order, now: number): boolean {
  return idle.some(([from, to]) => arrival + from <= now && now < arrival + to);
}
