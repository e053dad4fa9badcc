// The history in the cluster: GPUHistory objects, which are numbered pages of intervals.
//
// A new interval goes to the last page, and is closed where it stands. Every write reads its page first and
// is conditional on it, and a page is begun only when the one before is full. So a write that lands late, ours
// or a predecessor's, either conflicts or is seen, and no interval is stored twice. A watch shows those that no
// write of ours follows. In memory there is only a summary of each page, and the last interval of each object
// that still exists.
import { type Interval, isNews, isOpen, seriesOf } from '../../../policy/model/interval.js';
import { intervalOf, intervalOnWire } from '../../api/intervals.js';
import { GPU_HISTORIES } from '../../api/kinds.js';
import type { GpuHistoryObject } from '../../api/objects.js';
import { hasStatus, type KubeApi, unlessMissing } from '../../kube/api.js';
import { isNewer, type KubeObject } from '../../kube/objects.js';
import { timestamp } from '../../runtime/clock.js';

export const PAGE_SIZE = 100;

export const pageName = (number: number): string => `page-${String(number).padStart(9, '0')}`;

const numberOf = ({ metadata }: KubeObject): number =>
  Number(/^page-(\d{9})$/.exec(metadata?.name ?? '')?.[1]);

export function intervalsIn({ intervals = [] }: GpuHistoryObject): Interval[] {
  return intervals.map((wire) => intervalOf(wire, wire));
}

/** Every page, from one consistent list, a few at a time. `onListed` is told the list's version at its end. */
export async function* eachPage(
  api: KubeApi,
  onListed?: (version: string) => void,
): AsyncGenerator<GpuHistoryObject> {
  let next: string | undefined;
  do {
    const list = await api.list(GPU_HISTORIES, { limit: 25, continue: next });
    yield* list.items;
    next = list.continue;
    if (!next) onListed?.(list.resourceVersion);
  } while (next);
}

export interface Summary {
  readonly version: string;
  readonly size: number;
  /** The earliest end among the intervals that may be taken out. */
  earliestEnd: number;
}

export interface PageOwner {
  /** Whether more may yet be said of an object, by UID. */
  isLive(uid: string): boolean;
  /** Told of each interval once, when it is first seen in a page. */
  onAdded(interval: Interval, page: number): void;
  /** Told of an object whose last interval someone else has written or deleted. */
  onChanged(uid: string): void;
}

interface Entry {
  readonly interval: Interval;
  readonly page: number;
}

/** What the last page says of the whole history. */
type Marks = Pick<GpuHistoryObject, 'since' | 'movedUntil'>;

export class Pages {
  readonly summaries = new Map<number, Summary>();
  /** By UID, and then by series. */
  readonly #latest = new Map<string, Map<string, Entry>>();
  /** By page: a version that the watch has shown, and that may be news. */
  readonly #behind = new Map<number, string>();
  #last = 0;
  #marks: Marks;

  constructor(
    private readonly api: KubeApi,
    private readonly owner: PageOwner,
    now: number,
  ) {
    this.#marks = { since: timestamp(now) };
  }

  /** Returns the version from which to watch. */
  async load(): Promise<string> {
    let listed = '';
    for await (const page of eachPage(this.api, (version) => (listed = version))) this.#takeIn(page);
    return listed;
  }

  get isBehind(): boolean {
    return this.#behind.size > 0;
  }

  /** Only the version is taken from a watch: its copy may be of a page that we have deleted since. */
  noteChange(page: KubeObject): void {
    const [number, version] = [numberOf(page), page.metadata?.resourceVersion ?? ''];
    if (this.#isUnseen(number, version)) this.#behind.set(number, version);
  }

  /** Reads the pages that someone else has changed. */
  async catchUp(): Promise<void> {
    for (const [number, version] of [...this.#behind]) {
      if (this.#isUnseen(number, version)) await this.#read(number);
      if (this.#behind.get(number) === version) this.#behind.delete(number);
    }
  }

  uids(): string[] {
    return [...this.#latest.keys()];
  }

  latestOf(uid: string): Interval[] {
    return Array.from(this.#latest.get(uid)?.values() ?? [], ({ interval }) => interval);
  }

  has(interval: Interval): boolean {
    return !isNews(interval, this.#entryOf(interval)?.interval);
  }

  /** The last interval of an object that still exists stays, because it says that those before it are stored. */
  isRemovable(interval: Interval): boolean {
    return !isOpen(interval) && this.#entryOf(interval)?.interval.id !== interval.id;
  }

  /** A full last page stays full: someone may be about to begin the next. */
  mayShrink(number: number): boolean {
    return number !== this.#last || (this.summaries.get(number)?.size ?? 0) < PAGE_SIZE;
  }

  forget(uid: string): void {
    for (const entry of this.#latest.get(uid)?.values() ?? []) this.#noteRemovable(entry);
    this.#latest.delete(uid);
  }

  /** Stores those that are news. Each series must be in order. */
  async store(intervals: readonly Interval[]): Promise<void> {
    const byId = new Map(intervals.map((interval) => [interval.id, interval]));
    const withEnds = (stored: readonly Interval[]): Interval[] =>
      stored.map((each) => (isOpen(each) ? (byId.get(each.id) ?? each) : each));
    const pageToClose = (interval: Interval): number | undefined => {
      const entry = this.#entryOf(interval);
      return entry?.interval.id === interval.id && !this.has(interval) ? entry.page : undefined;
    };
    for (let left = intervals; (left = left.filter((interval) => !this.has(interval))).length > 0;) {
      // Ends go first, since a later interval of the series would say that they are stored.
      const closing = (): number[] => left.flatMap((interval) => pageToClose(interval) ?? []);
      const earlier = closing().find((number) => number !== this.#last);
      const number = earlier ?? this.#last;
      const page = await this.#read(number);
      const stored = page ? withEnds(intervalsIn(page)) : [];
      // One that someone has taken out of its page is put back.
      const isLost = ({ id }: Interval): boolean => !stored.some((each) => each.id === id);
      stored.push(...left.filter((each) => pageToClose(each) === number && isLost(each)));
      const added = (): Interval[] =>
        left.filter((each) => !this.has(each) && pageToClose(each) === undefined);
      if (earlier !== undefined) await (page && this.#write(number, page, stored));
      else if (stored.length < PAGE_SIZE || closing().length > 0)
        await this.#write(number, page, [...stored, ...added()].slice(0, Math.max(PAGE_SIZE, stored.length)));
      else if (added().length > 0) await this.#write(number + 1, undefined, added().slice(0, PAGE_SIZE));
    }
  }

  async intervalsOf(number: number): Promise<Interval[]> {
    const page = await this.#read(number);
    return page ? intervalsIn(page) : [];
  }

  /** Takes intervals out of a page, or merges them. A page that is left empty is deleted, unless it is the last. */
  async shrink(number: number, change: (intervals: Interval[]) => readonly Interval[]): Promise<void> {
    const page = await this.#read(number);
    if (!page || !this.mayShrink(number)) return;
    const rest = change(intervalsIn(page));
    if (rest.length === 0 && number !== this.#last) {
      const preconditions = { resourceVersion: page.metadata?.resourceVersion ?? '' };
      await this.api.delete(GPU_HISTORIES, { name: pageName(number) }, { preconditions });
      this.summaries.delete(number);
    } else if (rest.length !== page.intervals?.length) await this.#write(number, page, rest);
  }

  /** Moves a mark forward, never back. */
  async mark(name: keyof Marks, time: number): Promise<void> {
    if (timestamp(time) <= (this.#marks[name] ?? '')) return;
    const number = this.#last;
    const page = await this.#read(number);
    await this.#write(number, page, page ? intervalsIn(page) : [], { [name]: timestamp(time) });
  }

  #entryOf(interval: Interval): Entry | undefined {
    return this.#latest.get(interval.uid)?.get(seriesOf(interval));
  }

  #isUnseen(number: number, version: string): boolean {
    return !Number.isNaN(number) && isNewer(version, this.summaries.get(number)?.version ?? '');
  }

  async #read(number: number): Promise<GpuHistoryObject | undefined> {
    const page = await unlessMissing(this.api.get(GPU_HISTORIES, { name: pageName(number) }));
    if (page) for (const uid of this.#takeIn(page)) this.owner.onChanged(uid);
    // Someone has deleted it.
    else if (this.summaries.delete(number))
      for (const [uid, series] of this.#latest)
        for (const [key, entry] of series)
          if (entry.page === number && series.delete(key)) this.owner.onChanged(uid);
    return page;
  }

  async #write(
    number: number,
    page: GpuHistoryObject | undefined,
    intervals: readonly Interval[],
    marks?: Partial<Marks>,
  ): Promise<void> {
    const metadata = { ...page?.metadata, name: pageName(number) };
    const body = { metadata, ...this.#marks, ...marks, intervals: intervals.map(intervalOnWire) };
    try {
      this.#takeIn(await this.api[page ? 'replace' : 'create'](GPU_HISTORIES, body));
    } catch (error) {
      if (!page && hasStatus(error, 409)) await this.#read(number);
      throw error;
    }
  }

  /** Returns the UIDs of the objects whose last interval it has changed. */
  #takeIn(page: GpuHistoryObject): string[] {
    const [number, version] = [numberOf(page), page.metadata?.resourceVersion ?? ''];
    if (!this.#isUnseen(number, version)) return [];
    const earlier = this.summaries.get(number);
    const changed: string[] = [];
    const intervals = intervalsIn(page);
    this.summaries.set(number, { version, size: intervals.length, earliestEnd: Infinity });
    if (number >= this.#last) {
      this.#last = number;
      this.#marks = { since: page.since, ...(page.movedUntil && { movedUntil: page.movedUntil }) };
    }
    for (const [index, interval] of intervals.entries()) {
      if (this.#noteLatest(interval, number)) changed.push(interval.uid);
      if (this.isRemovable(interval)) this.#noteRemovable({ interval, page: number });
      if (index >= (earlier?.size ?? 0)) this.owner.onAdded(interval, number);
    }
    return changed;
  }

  #noteLatest(interval: Interval, page: number): boolean {
    const known = this.#entryOf(interval);
    if (!isNews(interval, known?.interval)) return false;
    if (!known && !isOpen(interval) && !this.owner.isLive(interval.uid)) return false;
    const series = this.#latest.get(interval.uid) ?? new Map<string, Entry>();
    this.#latest.set(interval.uid, series.set(seriesOf(interval), { interval, page }));
    if (known && known.interval.id !== interval.id) this.#noteRemovable(known);
    return true;
  }

  #noteRemovable({ interval, page }: Entry): void {
    const summary = this.summaries.get(page);
    if (summary) summary.earliestEnd = Math.min(summary.earliestEnd, interval.end ?? Infinity);
  }
}
