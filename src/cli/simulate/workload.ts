export interface Size {
  /** GPUs on one node. */
  readonly count: number;
  /** How many members of that count a group has. Only `--wait` takes groups. */
  readonly replicas?: number;
}

/** One order of a workload. All of a workload's times are in one unit, which for `--wait` and `--lend` is milliseconds. */
export interface Order extends Size {
  /** Empty when the workload has no classes. */
  readonly className: string;
  readonly arrival: number;
  /** Infinity for a hold that still runs. */
  readonly duration: number;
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
/** As the CRD of a group has it. */
export const MAX_REPLICAS = 256;

/** As `--mix` writes it. */
export function sizeOf({ count, replicas = 1 }: Size): string {
  return replicas > 1 ? `${replicas}x${count}` : String(count);
}

/** In the order of their names. */
export function byClass(workload: readonly Order[]): [className: string, orders: Order[]][] {
  const names = [...new Set(workload.map(({ className }) => className))].sort();
  return names.map((name) => [name, workload.filter(({ className }) => className === name)]);
}

export function rounded(value: number): number {
  return Math.round(value * 100) / 100;
}

export function hasIdlePeriods({ idle }: Order): boolean {
  return idle.some(([from, to]) => from < to);
}

export function isIdle({ arrival, idle }: Order, now: number): boolean {
  return idle.some(([from, to]) => arrival + from <= now && now < arrival + to);
}
