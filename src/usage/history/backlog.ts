import { mergeShort } from '../../../policy/history/merge.js';
import { type Interval, isOpen } from '../../../policy/model/interval.js';

/** Past this, the short intervals of objects that are gone are merged, so that memory stays bounded. */
const MERGE_FROM = 50_000;

interface Entry {
  readonly since: number;
  /** By ID, in the order of each series. */
  readonly intervals: Map<string, Interval>;
}

/** The intervals that wait to be stored, by the UID of their object. */
export class Backlog {
  readonly #entries = new Map<string, Entry>();
  /** The UIDs of which a write may have stored a part. */
  readonly #offered = new Set<string>();
  #size = 0;
  #mergeAt = MERGE_FROM;

  get size(): number {
    return this.#size;
  }

  /** When the oldest began to wait. */
  get since(): number | undefined {
    for (const { since } of this.#entries.values()) return since;
    return undefined;
  }

  has(uid: string): boolean {
    return this.#entries.has(uid);
  }

  of(uid: string): Interval[] {
    return [...(this.#entries.get(uid)?.intervals.values() ?? [])];
  }

  add(interval: Interval, now: number): void {
    const entry = this.#entries.get(interval.uid) ?? { since: now, intervals: new Map<string, Interval>() };
    const earlier = entry.intervals.get(interval.id);
    if (!earlier) this.#size++;
    if (!earlier || isOpen(earlier)) entry.intervals.set(interval.id, interval);
    this.#entries.set(interval.uid, entry);
  }

  /** The UIDs that have waited longest, for a write. */
  offer(most: number): string[] {
    const uids: string[] = [];
    for (const uid of this.#entries.keys()) if (uids.push(uid) >= most) break;
    for (const uid of uids) this.#offered.add(uid);
    return uids;
  }

  drop(uid: string, isStored: (interval: Interval) => boolean): void {
    const intervals = this.#entries.get(uid)?.intervals;
    for (const interval of this.of(uid).filter(isStored))
      this.#size -= Number(intervals?.delete(interval.id));
    if (intervals?.size) return;
    this.#entries.delete(uid);
    this.#offered.delete(uid);
  }

  /** `isWhole` says that an object is gone and that nothing of it is stored. Returns whether it merged. */
  mergeIfLarge(isWhole: (uid: string) => boolean, now: number): boolean {
    if (this.#size < this.#mergeAt) return false;
    const uids = [...this.#entries.keys()].filter((uid) => !this.#offered.has(uid) && isWhole(uid));
    const merged = mergeShort(uids.flatMap((uid) => this.of(uid)));
    for (const uid of uids) this.drop(uid, () => true);
    for (const interval of merged) this.add(interval, now);
    this.#mergeAt = this.#size + MERGE_FROM;
    return true;
  }
}
