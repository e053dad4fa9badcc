import { scopesAbove } from '../../policy/quota/budgets.js';

const NOTHING: ReadonlyMap<string, number> = new Map();
const below = (scope: string): string => `${scope}/*`;

/** What counts against budgets: the units of each class, and raw units by resource name. */
export class Spending {
  readonly #byScope = new Map<string, Map<string, number>>();

  /** `item` is a class's name or a resource's. Returns the namespace's new sum. */
  add(namespace: string, item: string, units: number): number {
    for (const scope of [namespace, ...scopesAbove(namespace).map(below)]) {
      const items = this.#byScope.get(scope) ?? new Map<string, number>();
      const sum = (items.get(item) ?? 0) + units;
      if (sum === 0) items.delete(item);
      else items.set(item, sum);
      if (items.size === 0) this.#byScope.delete(scope);
      else this.#byScope.set(scope, items);
    }
    return this.in(namespace, false).get(item) ?? 0;
  }

  in(scope: string, subtree: boolean): ReadonlyMap<string, number> {
    return this.#byScope.get(subtree ? below(scope) : scope) ?? NOTHING;
  }

  /** The namespaces that spend anything. */
  namespaces(): string[] {
    return [...this.#byScope.keys()].filter((scope) => !scope.endsWith('*'));
  }
}
