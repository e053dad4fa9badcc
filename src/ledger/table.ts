import type { Rows } from '../../policy/model/cluster.js';
import { Multimap } from './multimap.js';

type Indexer<V> = (value: V) => string | readonly string[] | undefined;

/** The views of one kind by key, with indexes so that no question needs a scan. */
export class Table<V, I extends string = never> implements Rows<V, I> {
  readonly #rows = new Map<string, V>();
  readonly #indexes = new Map<I, { readonly of: Indexer<V>; readonly keys: Multimap }>();

  constructor(indexers: Record<I, Indexer<V>>) {
    for (const name in indexers) this.#indexes.set(name, { of: indexers[name], keys: new Multimap() });
  }

  get size(): number {
    return this.#rows.size;
  }

  get(key: string): V | undefined {
    return this.#rows.get(key);
  }

  values(): IterableIterator<V> {
    return this.#rows.values();
  }

  by(index: I, value: string): V[] {
    const keys = this.#indexes.get(index)?.keys.get(value) ?? [];
    return keys.map((key) => this.#rows.get(key) as V);
  }

  /** Stores a view, or removes it, and returns the one before. */
  set(key: string, next: V | undefined): V | undefined {
    const previous = this.#rows.get(key);
    for (const { of, keys } of this.#indexes.values()) {
      const before = previous === undefined ? undefined : of(previous);
      const after = next === undefined ? undefined : of(next);
      if (before === after) continue;
      for (const value of asList(before)) keys.delete(value, key);
      for (const value of asList(after)) keys.add(value, key);
    }
    if (next === undefined) this.#rows.delete(key);
    else this.#rows.set(key, next);
    return previous;
  }
}

function asList(values: string | readonly string[] | undefined): readonly string[] {
  return typeof values === 'string' ? [values] : (values ?? []);
}
