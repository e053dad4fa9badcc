// Copies the intervals of claims, and works out those of raw pods, into the cluster's history. It runs beside
// the scheduling queue, and nothing but a deleted claim's finalizer waits for it.
import { finalIntervals, timelineOf } from '../../../policy/history/claim-intervals.js';
import { type Occasion, rawIntervals } from '../../../policy/history/raw-intervals.js';
import type { Claim } from '../../../policy/model/claim.js';
import { type Cluster, podByUid } from '../../../policy/model/cluster.js';
import { closed, type Interval, isOpen, seriesOf } from '../../../policy/model/interval.js';
import { hasStatus, type KubeApi } from '../../kube/api.js';
import { backoff } from '../../kube/backoff.js';
import { sleep } from '../../runtime/clock.js';
import type { Runtime } from '../../runtime/runtime.js';
import { inSlices } from '../../runtime/slices.js';
import { Backlog } from './backlog.js';
import { DailyLimit } from './daily-limit.js';
import { watchPages } from './page-watch.js';
import { PAGE_SIZE, Pages } from './pages.js';

/** Changes are gathered for this long, so that a burst of starts makes few writes. */
const GATHER_MS = 1000;
const ABSENT_POLL_MS = 10_000;
/** An API server that has just started refuses everyone for a moment. */
const FORBIDDEN_FOR_MS = 15_000;
const OBJECTS_A_ROUND = 5 * PAGE_SIZE;

/** Without a reason, each abort would make an exception with its stack. */
const WOKEN = 'woken';

export class Recorder {
  readonly backlog = new Backlog();
  #limit: DailyLimit;
  /** Undefined until they are read. */
  #pages: Pages | undefined;
  /** The UIDs of the objects whose intervals someone else has changed. */
  readonly #changed = new Set<string>();
  /** The UIDs that have yet to be compared with the pages, since those were read. */
  #unseen = new Set<string>();
  #isKept = true;
  #watching = new AbortController();
  #idle = new AbortController();
  #gathering = new AbortController();

  /** `wake` has a claim reconciled, by its key. */
  constructor(
    private readonly api: KubeApi,
    private readonly runtime: Runtime,
    private readonly cluster: Cluster,
    private readonly wake: (key: string) => void,
  ) {
    this.#limit = this.#newLimit();
    runtime.signal.addEventListener('abort', () => {
      this.#watching.abort();
      this.#hurry();
    });
  }

  /** False once we know that the cluster has no place for a history. */
  get isKept(): boolean {
    return this.#isKept;
  }

  get pages(): Pages | undefined {
    return this.#pages;
  }

  get limit(): DailyLimit {
    return this.#limit;
  }

  isStored(interval: Interval): boolean {
    return !this.#isKept || this.#pages?.has(interval) === true;
  }

  exists(uid: string): boolean {
    return (this.#claimOf(uid) ?? podByUid(this.cluster, uid)) !== undefined;
  }

  claimChanged(previous: Claim | undefined, next: Claim | undefined): void {
    if (previous && previous.uid !== next?.uid) {
      this.#add(finalIntervals(this.cluster, previous));
      this.look(previous.uid, 'claim');
    }
    if (next) this.look(next.uid, 'claim');
    for (const uid of new Set([previous?.attachedTo?.podUid, next?.attachedTo?.podUid]))
      if (uid !== undefined && podByUid(this.cluster, uid)) this.look(uid, 'claim');
  }

  /** Takes down what is new of a claim or a pod, which may be gone. */
  look(uid: string, why: Occasion): void {
    const occasion = this.#unseen.delete(uid) ? 'start' : why;
    const [claim, pod] = [this.#claimOf(uid), podByUid(this.cluster, uid)];
    const carried = claim ? timelineOf(this.cluster, claim).intervals : [];
    this.#add(carried);
    if (claim?.deleting && this.backlog.has(uid)) this.#hurry();
    if (!this.#pages || carried.length > 0) return;
    const all = [...this.#pages.latestOf(uid), ...this.backlog.of(uid)];
    const known = [...new Map(all.map((interval) => [seriesOf(interval), interval])).values()];
    if (pod) return this.#add(rawIntervals(this.cluster, pod, known, occasion));
    const [now, cause] = [this.runtime.clock.now(), claim ? 'released' : 'deleted'];
    this.#add(known.filter(isOpen).map((interval) => closed(interval, now, cause, occasion !== 'pod')));
    if (!claim && !this.backlog.has(uid)) this.#pages.forget(uid);
  }

  /** Until the term ends. */
  async run(): Promise<void> {
    const { clock, random, signal, log } = this.runtime;
    let failingSince = 0;
    for (let failures = 0; !signal.aborted;) {
      try {
        await (this.#pages ? this.#store(this.#pages) : this.#load());
        failures = 0;
      } catch (error) {
        if (failures === 0) failingSince = clock.now();
        // RBAC answers first, so an installation whose roles are older than the history gets a 403.
        const isForbidden = hasStatus(error, 403) && clock.now() >= failingSince + FORBIDDEN_FOR_MS;
        if (!this.#pages && (hasStatus(error, 404) || isForbidden)) {
          this.#giveUp(error);
          await sleep(clock, ABSENT_POLL_MS, signal);
          continue;
        }
        // Listing again tells whether one page is gone, or the CRD.
        if (hasStatus(error, 404)) this.#pages = undefined;
        if (failures === 2) log.warn('cannot store the usage history; retrying', { error });
        const isWhole = (uid: string): boolean =>
          !this.exists(uid) && this.#pages?.latestOf(uid).length === 0;
        if (this.backlog.mergeIfLarge(isWhole, clock.now()))
          log.warn('merged the backlog of the usage history');
        await sleep(clock, backoff(failures++, random), signal);
      }
    }
  }

  async #load(): Promise<void> {
    const limit = this.#newLimit();
    const owner = {
      isLive: (uid: string) => this.exists(uid) || this.backlog.has(uid),
      onAdded: (interval: Interval, page: number) => limit.count(interval, page),
      onChanged: (uid: string) => {
        this.#changed.add(uid);
        this.#idle.abort(WOKEN);
      },
    };
    const pages = new Pages(this.api, owner, this.runtime.clock.now());
    const version = await pages.load();
    if (!this.#isKept) this.runtime.log.info('keeping the usage history');
    [this.#pages, this.#limit, this.#isKept] = [pages, limit, true];
    this.#watch(version);
    const { claims, pods } = this.cluster.objects;
    this.#unseen = new Set(pages.uids());
    for (const objects of [claims, pods]) for (const { uid } of objects.values()) this.#unseen.add(uid);
    await inSlices(this.runtime, this.#unseen, (uid) => this.look(uid, 'start'));
    for (const claim of claims.values()) this.#wakeIfWaiting(claim);
  }

  /** In place of the watch that followed an earlier list. */
  #watch(version: string): void {
    this.#watching.abort();
    const { signal } = (this.#watching = new AbortController());
    if (this.runtime.signal.aborted) return;
    void watchPages(this.api, { ...this.runtime, signal }, version, (page) => {
      this.#pages?.noteChange(page);
      if (this.#pages?.isBehind) this.#idle.abort(WOKEN);
    });
  }

  async #store(pages: Pages): Promise<void> {
    if (this.backlog.size + this.#changed.size === 0 && !pages.isBehind) {
      const { signal } = (this.#idle = new AbortController());
      this.#gathering = new AbortController();
      await new Promise((resolve) => signal.addEventListener('abort', resolve));
    }
    await sleep(this.runtime.clock, GATHER_MS, this.#gathering.signal);
    if (this.runtime.signal.aborted) return;
    this.#gathering = new AbortController();
    await pages.catchUp();
    for (const uid of this.#changed) {
      this.backlog.drop(uid, (interval) => pages.has(interval));
      this.look(uid, 'start');
      this.#wakeIfWaiting(this.#claimOf(uid));
    }
    this.#changed.clear();
    const uids = this.backlog.offer(OBJECTS_A_ROUND);
    if (uids.length === OBJECTS_A_ROUND) this.#hurry();
    try {
      await pages.store(uids.flatMap((uid) => this.backlog.of(uid)));
    } finally {
      for (const uid of uids) {
        this.backlog.drop(uid, (interval) => pages.has(interval));
        if (!this.exists(uid)) this.look(uid, 'start');
        this.#wakeIfWaiting(this.#claimOf(uid));
      }
    }
  }

  #giveUp(error: unknown): void {
    if (!this.#isKept) return;
    this.runtime.log.warn('no usage history is kept: install the GPUHistory CRD and its permissions', {
      error,
    });
    this.#isKept = false;
    for (const uid of this.backlog.offer(Infinity)) this.backlog.drop(uid, () => true);
    for (const claim of this.cluster.objects.claims.values()) this.#wakeIfWaiting(claim);
  }

  #add(intervals: readonly Interval[]): void {
    for (const interval of intervals) {
      if (this.isStored(interval)) continue;
      this.backlog.add(interval, this.runtime.clock.now());
      this.#idle.abort(WOKEN);
    }
  }

  #wakeIfWaiting(claim: Claim | undefined): void {
    if (claim && (claim.deleting || claim.intervals.at(-1)?.merged)) this.wake(claim.key);
  }

  #hurry(): void {
    this.#idle.abort(WOKEN);
    this.#gathering.abort();
  }

  #claimOf(uid: string): Claim | undefined {
    return this.cluster.objects.claims.by('uid', uid)[0];
  }

  #newLimit(): DailyLimit {
    return new DailyLimit(this.runtime, this.cluster.settings.historyDailyLimit);
  }
}
