/** Keys by the values under which they are filed. Most values have one key, which then costs no Set. */
export class Multimap<K = string> {
  readonly #entries = new Map<string, K | Set<K>>();

  get(value: string): K[] {
    const entry = this.#entries.get(value);
    if (entry === undefined) return [];
    return entry instanceof Set ? [...entry] : [entry];
  }

  values(): string[] {
    return [...this.#entries.keys()];
  }

  add(value: string, key: K): void {
    const entry = this.#entries.get(value);
    if (entry instanceof Set) entry.add(key);
    else this.#entries.set(value, entry === undefined || entry === key ? key : new Set([entry, key]));
  }

  delete(value: string, key: K): void {
    const entry = this.#entries.get(value);
    if (entry instanceof Set) entry.delete(key);
    if (entry === key || (entry instanceof Set && entry.size === 0)) this.#entries.delete(value);
  }
}
