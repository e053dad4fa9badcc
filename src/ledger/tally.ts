import type { Charge, Column } from '../../policy/model/cluster.js';
import type { Accounts } from './accounts.js';
import { Calendars } from './calendars.js';
import { Multimap } from './multimap.js';
import type { Spending } from './spending.js';

const NO_CHARGES: readonly Charge[] = [];
const COLUMNS: readonly Column[] = ['held', 'raw', 'reserved', 'assumed', 'borrowed'];
const COUNTS = [...COLUMNS, 'booked'] as const;

interface Listeners {
  onRefund(namespace: string): void;
  onCalendar(node: string, resource: string, frees: boolean): void;
  assert(holds: boolean, invariant: string): void;
}

/** Remembers what each claim and pod is charged, by UID, so that a change costs only its difference. */
export class Tally {
  readonly #charges = new Map<string, readonly Charge[]>();
  readonly #byNode = new Multimap();
  readonly calendars = new Calendars();

  constructor(
    private readonly accounts: Accounts,
    private readonly spending: Spending,
    private readonly listeners: Listeners,
  ) {}

  of(uid: string): readonly Charge[] {
    return this.#charges.get(uid) ?? NO_CHARGES;
  }

  owners(): IterableIterator<string> {
    return this.#charges.keys();
  }

  /** Applies several owners' charges as one change, so that units passing between them are never seen free. */
  apply(updates: ReadonlyMap<string, readonly Charge[]>): boolean {
    const difference: Charge[] = [];
    for (const [uid, charges] of updates) {
      const before = this.of(uid);
      if (same(before, charges)) continue;
      difference.push(...before.map((charge) => ({ ...charge, units: -charge.units })), ...charges);
      for (const { node } of before) if (node !== undefined) this.#byNode.delete(node, uid);
      for (const { node } of charges) if (node !== undefined) this.#byNode.add(node, uid);
      this.calendars.replace(uid, before, charges);
      if (charges.length > 0) this.#charges.set(uid, charges);
      else this.#charges.delete(uid);
    }
    this.#spend(difference);
    this.#count(difference);
    if (difference.some(({ span }) => span))
      for (const [node, resource, group] of grouped(difference, 'node', 'resource'))
        this.listeners.onCalendar(node, resource, freesSome(group));
    return difference.length > 0;
  }

  /** Adds up a node's charges afresh, puts its accounts right, and returns by how many units they were off. */
  recountNode(node: string): number {
    const charges = this.#byNode.get(node).flatMap((uid) => this.of(uid).filter((one) => one.node === node));
    const counted = [...this.accounts.on(node)].flatMap(([resource, account]) =>
      COLUMNS.map((column) => ({ node, resource, column, units: -account[column] })),
    );
    return this.#count([...counted, ...charges]);
  }

  /** The same for what counts against budgets. */
  recountSpending(): number {
    const counted = this.spending.namespaces().flatMap((namespace) =>
      Array.from(this.spending.in(namespace, false), ([spent, units]) => ({
        namespace,
        spent,
        units: -units,
      })),
    );
    return this.#spend([...counted, ...[...this.#charges.values()].flat()]);
  }

  #count(charges: readonly Pick<Charge, 'node' | 'resource' | 'column' | 'units' | 'span'>[]): number {
    let changed = 0;
    for (const [node, resource, group] of grouped(charges, 'node', 'resource')) {
      const before = this.accounts.get(node, resource);
      const after = { ...before, booked: this.calendars.booked(node, resource) };
      for (const { column, units, span } of group) if (span?.from === undefined) after[column] += units;
      const off = COUNTS.reduce((sum, count) => sum + Math.abs(after[count] - before[count]), 0);
      this.listeners.assert(
        Math.min(after.held, after.raw, after.reserved, after.assumed, after.borrowed) >= 0,
        'no count is negative',
      );
      if (off > 0) this.accounts.set(node, resource, after);
      changed += off;
    }
    return changed;
  }

  #spend(charges: readonly Pick<Charge, 'namespace' | 'spent' | 'units'>[]): number {
    let changed = 0;
    for (const [namespace, item, group] of grouped(charges, 'namespace', 'spent')) {
      const units = group.reduce((sum, charge) => sum + charge.units, 0);
      if (units !== 0)
        this.listeners.assert(this.spending.add(namespace, item, units) >= 0, 'no spending is negative');
      if (units < 0) this.listeners.onRefund(namespace);
      changed += Math.abs(units);
    }
    return changed;
  }
}

/** Whether a difference takes less for some span than before. */
function freesSome(difference: readonly Charge[]): boolean {
  const net = new Map<string, number>();
  for (const { span, units } of difference) {
    const key = `${span?.from ?? ''} ${span?.until ?? ''}`;
    net.set(key, (net.get(key) ?? 0) + units);
  }
  return [...net.values()].some((units) => units < 0);
}

/** By the values of two fields, leaving out those that lack either. */
function grouped<K extends string, T extends Record<K, string | undefined>>(
  items: readonly T[],
  first: K,
  second: K,
): Iterable<[string, string, T[]]> {
  const groups = new Map<string, [string, string, T[]]>();
  for (const item of items) {
    const [a, b] = [item[first], item[second]];
    if (a === undefined || b === undefined) continue;
    const key = `${a} ${b}`;
    if (!groups.get(key)?.[2].push(item)) groups.set(key, [a, b, [item]]);
  }
  return groups.values();
}

function same(a: readonly Charge[], b: readonly Charge[]): boolean {
  const fields = ['column', 'node', 'resource', 'units', 'spent'] as const;
  return (
    a.length === b.length &&
    a.every((charge, index) => fields.every((field) => charge[field] === b[index]?.[field])) &&
    a.every(({ span }, index) => span?.from === b[index]?.span?.from && span?.until === b[index]?.span?.until)
  );
}
