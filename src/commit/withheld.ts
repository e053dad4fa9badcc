// The units that late writes could take, as charges in the ledger. policy/claim/late-writes.ts has the rules.
import {
  couldLand,
  installedOn,
  type LateWrite,
  type Size,
  slackOn,
  withheldOn,
} from '../../policy/claim/late-writes.js';
import type { Charge } from '../../policy/model/cluster.js';
import {
  isEmpty,
  isHostResource,
  larger,
  NO_UNITS,
  plus,
  times,
  type Units,
} from '../../policy/model/units.js';
import { inSlices } from '../runtime/slices.js';
import type { Context } from './context.js';

interface Group extends Size, Pick<LateWrite, 'spends'> {
  readonly namespace: string;
  count: number;
}

export class Withheld {
  /** The late writes that are alike, in one namespace and in all. */
  readonly #groups = new Map<string, Group>();
  readonly #sizes = new Map<string, Group>();
  readonly #adopting = new Set<string>();
  readonly #resources = new Set<string>();
  readonly #nodes = new Map<string, { readonly slack: Units; readonly installed: Units }>();
  #mostSlack = NO_UNITS;
  /** The sizes that could land somewhere. A tenant may wait with thousands that are too large. */
  #possible: readonly Size[] = [];
  #spenders: readonly string[] = [];

  constructor(private readonly context: Context) {}

  /** Returns what takes it out again. The ledger follows at the next `shrink`. */
  add(namespace: string, { takes, least = takes, spends }: LateWrite, mayAdopt: boolean): () => void {
    if (isEmpty(takes) && isEmpty(spends)) return () => undefined;
    if (mayAdopt) this.#adopting.add(namespace);
    for (const resource in takes) this.#resources.add(resource);
    const join = (groups: Map<string, Group>, key: string): Group => {
      const group = groups.get(key) ?? { namespace, takes, least, spends, count: 0 };
      groups.set(key, group);
      return group;
    };
    const both = [
      join(this.#groups, JSON.stringify([namespace, takes, least, spends])),
      join(this.#sizes, JSON.stringify([takes, least])),
    ];
    for (const group of both) group.count++;
    return () => both.forEach((group) => group.count--);
  }

  /** Once all are added, and before anything is decided: what we give out later is no part of the slack. */
  async begin(until: AbortSignal): Promise<void> {
    const { ledger, runtime } = this.context;
    if (this.#groups.size === 0) return;
    ledger.subscribe((event) => event.of === 'nodes' && this.#onNode(event.key), until);
    await inSlices(runtime, ledger.accounts.nodeNames(), (name) => this.#measure(name));
    await this.shrink(until);
  }

  couldLand(late: LateWrite): boolean {
    return couldLand(late, this.#mostSlack);
  }

  async shrink(until: AbortSignal): Promise<void> {
    if (until.aborted) return;
    this.#chargeBudgets();
    await inSlices({ ...this.context.runtime, signal: until }, this.#nodes.keys(), (name) =>
      this.#chargeNode(name),
    );
  }

  /** At the end of the term it is done at once, as the next may be this process's too. */
  async end(): Promise<void> {
    const { ledger, runtime } = this.context;
    const giveBack = (owner: string): void => ledger.withhold(owner, []);
    const giveAllBack = (): void => [...ledger.withholders()].forEach(giveBack);
    if (runtime.signal.aborted) giveAllBack();
    else runtime.signal.addEventListener('abort', giveAllBack);
    await inSlices(runtime, ledger.withholders(), giveBack);
  }

  #measure(name: string): void {
    const { cluster } = this.context;
    const each = (of: (resource: string) => number): Units =>
      Object.fromEntries(Array.from(this.#resources, (resource) => [resource, of(resource)]));
    const known = this.#nodes.get(name);
    const installed = larger(
      known?.installed ?? NO_UNITS,
      each((resource) => installedOn(cluster, name, resource)),
    );
    const slack = each((resource) => {
      const now = (): number => slackOn(cluster, name, resource, this.#adopting);
      if (!known) return now();
      const before = known.slack[resource] ?? 0;
      if (isHostResource(resource)) return Math.max(before, now());
      return before + (installed[resource] ?? 0) - (known.installed[resource] ?? 0);
    });
    this.#nodes.set(name, { slack, installed });
    this.#mostSlack = larger(this.#mostSlack, slack);
  }

  /** A node that comes back, or gets its cards back, may be where a late write was bound for. */
  #onNode(name: string): void {
    const { cluster } = this.context;
    const { installed } = this.#nodes.get(name) ?? {};
    const hasMore = (resource: string): boolean =>
      installedOn(cluster, name, resource) > (installed?.[resource] ?? 0);
    if (![...this.#resources].some(hasMore)) return;
    const before = JSON.stringify(this.#mostSlack);
    this.#measure(name);
    if (JSON.stringify(this.#mostSlack) !== before) this.#chargeBudgets();
    this.#chargeNode(name);
  }

  #chargeNode(node: string): void {
    const units = withheldOn(this.#nodes.get(node)?.slack ?? NO_UNITS, this.#possible);
    const charges = Object.entries(units).map(([resource, each]) => ({
      ...RESERVED,
      node,
      resource,
      units: each,
    }));
    this.context.ledger.withhold(`node ${node}`, charges);
  }

  #chargeBudgets(): void {
    const isPossible = (group: Group): boolean => group.count > 0 && couldLand(group, this.#mostSlack);
    this.#possible = [...this.#sizes.values()].filter(isPossible);
    const spending = new Map(this.#spenders.map((namespace) => [namespace, NO_UNITS]));
    for (const { namespace, spends, count } of [...this.#groups.values()].filter(isPossible))
      spending.set(namespace, plus(spending.get(namespace) ?? NO_UNITS, times(spends, count)));
    this.#spenders = [...spending].flatMap(([namespace, spends]) => (isEmpty(spends) ? [] : namespace));
    for (const [namespace, spends] of spending) {
      const charges = Object.entries(spends).map(([spent, units]) => ({
        ...RESERVED,
        namespace,
        spent,
        units,
      }));
      this.context.ledger.withhold(`namespace ${namespace}`, charges);
    }
  }
}

const RESERVED: Omit<Charge, 'units'> = {
  column: 'reserved',
  node: undefined,
  resource: undefined,
  namespace: '',
  spent: undefined,
};
