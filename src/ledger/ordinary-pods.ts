import type { Charge } from '../../policy/model/cluster.js';
import type { OrdinaryPod } from '../../policy/model/consumer.js';
import { NO_UNITS } from '../../policy/model/units.js';
import type { Accounts } from './accounts.js';

/** What the pods without GPUs take of their hosts. There may be very many, so they have no stored charges. */
export class OrdinaryPods {
  readonly #byUid = new Map<string, OrdinaryPod>();

  constructor(private readonly accounts: Accounts) {}

  on(node: string): OrdinaryPod[] {
    return [...this.#byUid.values()].filter((pod) => pod.node === node);
  }

  /** What evicting one would free. */
  chargesOf(uid: string): Charge[] | undefined {
    const pod = this.#byUid.get(uid);
    return (
      pod &&
      Object.entries(pod.requests).map(([resource, units]) => ({
        node: pod.node,
        resource,
        column: 'raw',
        units,
        namespace: '',
        spent: undefined,
      }))
    );
  }

  /** A pod never changes its node. */
  set({ uid, node }: OrdinaryPod, next: OrdinaryPod | undefined): void {
    const [before, after] = [this.#byUid.get(uid)?.requests ?? NO_UNITS, next?.requests ?? NO_UNITS];
    if (next) this.#byUid.set(uid, next);
    else this.#byUid.delete(uid);
    for (const resource in { ...before, ...after }) {
      const more = (after[resource] ?? 0) - (before[resource] ?? 0);
      const account = this.accounts.get(node, resource);
      if (more !== 0) this.accounts.set(node, resource, { ...account, ordinary: account.ordinary + more });
    }
  }
}
