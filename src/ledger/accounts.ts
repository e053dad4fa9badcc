import type { Account, NodeInfo } from '../../policy/model/cluster.js';
import { isOpen, type NodeView } from '../../policy/model/objects.js';
import type { Units } from '../../policy/model/units.js';
import { ByFree } from './by-free.js';
import { Slots } from './slots.js';

export type Counts = Omit<Account, 'shortSince'>;

const EMPTY_ACCOUNT: Account = {
  allocatable: 0,
  ordinary: 0,
  held: 0,
  raw: 0,
  reserved: 0,
  assumed: 0,
  borrowed: 0,
  booked: 0,
  shortSince: undefined,
};

export function freeIn({ allocatable, ordinary, held, raw, reserved, assumed, booked }: Account): number {
  return allocatable - ordinary - held - raw - reserved - assumed - booked;
}

export function isOverbooked({ allocatable, ordinary, held, raw }: Account): boolean {
  return ordinary + held + raw > allocatable;
}

class NodeAccounts implements NodeInfo {
  constructor(
    readonly name: string,
    public node: NodeView,
    readonly accounts: ReadonlyMap<string, Account>,
  ) {}

  allocatable(resource: string): number {
    return this.accounts.get(resource)?.allocatable ?? 0;
  }

  free(resource: string): number {
    const account = this.accounts.get(resource);
    return account ? freeIn(account) : 0;
  }

  booked(resource: string): number {
    return this.accounts.get(resource)?.booked ?? 0;
  }
}

export interface AccountChange {
  readonly node: string;
  readonly resource: string;
  readonly previous: Account;
  readonly next: Account;
}

/** Every node's accounts, and the nodes by how many GPUs they have free. A node that is gone keeps its debts. */
export class Accounts {
  readonly #byNode = new Map<string, Map<string, Account>>();
  readonly #nodes = new Map<string, NodeAccounts>();
  readonly #byFree = new ByFree();
  /** The same, of the nodes that are Ready and not cordoned. */
  readonly #openByFree = new ByFree();
  readonly slots = new Slots();

  constructor(
    private readonly now: () => number,
    private readonly onChange: (change: AccountChange) => void,
  ) {}

  node(name: string): NodeInfo | undefined {
    return this.#nodes.get(name);
  }

  nodes(): IterableIterator<NodeInfo> {
    return this.#nodes.values();
  }

  /** The names of the nodes that exist or are still charged for. */
  nodeNames(): IterableIterator<string> {
    return this.#byNode.keys();
  }

  on(node: string): ReadonlyMap<string, Account> {
    return this.#byNode.get(node) ?? new Map();
  }

  get(node: string, resource: string): Account {
    return this.#byNode.get(node)?.get(resource) ?? EMPTY_ACCOUNT;
  }

  withRoom(resource: string, least: number, onlyOpen = false): Iterable<NodeInfo> {
    return (onlyOpen ? this.#openByFree : this.#byFree).atLeast(resource, least);
  }

  /** The sum over the nodes that have any. */
  totalFree(resource: string, onlyOpen = false): number {
    return (onlyOpen ? this.#openByFree : this.#byFree).total(resource);
  }

  setNode(name: string, node: NodeView | undefined, unhealthy: Units): void {
    const accounts = this.#open(name);
    const info = this.#nodes.get(name);
    if (info && node) this.#replace(info, node);
    else if (node) this.#nodes.set(name, new NodeAccounts(name, node, accounts));
    if (node) this.slots.take(name);
    else this.slots.leave(name);
    for (const resource of new Set([
      ...accounts.keys(),
      ...Object.keys({ ...node?.allocatable, ...node?.host }),
    ])) {
      const allocatable = node ? (node.host[resource] ?? usable(node, resource, unhealthy)) : 0;
      const account = this.get(name, resource);
      // A new process can list a claim before its node, and that is no shortage yet.
      if (node && !info && account.shortSince !== undefined)
        accounts.set(resource, { ...account, shortSince: this.now() });
      if (account.allocatable !== allocatable) this.set(name, resource, { ...account, allocatable });
    }
    if (!node) this.#nodes.delete(name);
    this.#tidy(name);
  }

  set(node: string, resource: string, counts: Counts): void {
    const previous = this.get(node, resource);
    const { allocatable, ordinary, held, raw, reserved, assumed, borrowed, booked } = counts;
    const shortSince = allocatable < held ? (previous.shortSince ?? this.now()) : undefined;
    const next = { allocatable, ordinary, held, raw, reserved, assumed, borrowed, booked, shortSince };
    if (allocatable || ordinary || held || raw || reserved || assumed || borrowed || booked)
      this.#open(node).set(resource, next);
    else this.#open(node).delete(resource);
    const info = this.#nodes.get(node);
    if (!info) this.#tidy(node);
    if (info) this.#byFree.move(info, resource, freeIn(previous), freeIn(next));
    if (info && isOpen(info.node)) this.#openByFree.move(info, resource, freeIn(previous), freeIn(next));
    this.onChange({ node, resource, previous, next });
  }

  #replace(info: NodeAccounts, node: NodeView): void {
    if (isOpen(node) !== isOpen(info.node))
      for (const [resource, account] of info.accounts) {
        const [before, after] = isOpen(node) ? [0, freeIn(account)] : [freeIn(account), 0];
        this.#openByFree.move(info, resource, before, after);
      }
    info.node = node;
  }

  #open(node: string): Map<string, Account> {
    const accounts = this.#byNode.get(node) ?? new Map<string, Account>();
    this.#byNode.set(node, accounts);
    return accounts;
  }

  #tidy(node: string): void {
    if (!this.#nodes.has(node) && this.#byNode.get(node)?.size === 0) this.#byNode.delete(node);
  }
}

/** kubelet takes a failed device out of allocatable but not out of capacity; it must not be taken off twice. */
function usable({ allocatable, capacity }: NodeView, resource: string, unhealthy: Units): number {
  const offered = allocatable[resource] ?? 0;
  const installed = Math.max(offered, capacity[resource] ?? 0);
  return Math.max(0, Math.min(offered, installed - (unhealthy[resource] ?? 0)));
}
