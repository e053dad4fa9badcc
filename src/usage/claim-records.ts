import type { KubeApi } from '../kube/api.js';
import { keyOf, type Ref, refOf } from '../kube/objects.js';
import type { Runtime } from '../runtime/runtime.js';
import {
  type BilledClaim,
  claimRecord,
  claimRecordName,
  isClaimRecordName,
  isClaimsRecord,
} from './billed-claim.js';
import { ByNamespace } from './by-namespace.js';
import { HoldLog } from './hold-log.js';
import { CLAIM_RECORD_KIND } from './keys.js';
import { RecordKeeper } from './record-keeper.js';
import { UsageMonitors } from './usage-monitors.js';

export type { BilledClaim };

export interface ClaimRecordOptions {
  readonly usageMonitor: string | undefined;
  claim(key: string): BilledClaim | undefined;
  /** Resolves once every claim has been enqueued. A record is no orphan before that. */
  readonly enqueued?: Promise<void>;
}

export interface ClaimRecords {
  /** The claim changed or went. Call it for every claim at the start. */
  enqueue(key: string): void;
  /**
   * Resolves once the claim's record is gone and will not be made again. It rejects when the API server
   * fails or the term ends; call it again. After a create that got no answer it takes up to 35 s.
   */
  release(claim: BilledClaim): Promise<void>;
}

/** Keeps one usage record for each claim that holds, until `runtime.signal` aborts. */
export function startClaimRecords(api: KubeApi, runtime: Runtime, options: ClaimRecordOptions): ClaimRecords {
  return new ClaimRecordController(api, runtime, options);
}

interface Release {
  readonly claim: BilledClaim;
  readonly waiters: { resolve(): void; reject(error: unknown): void }[];
  done: boolean;
}

class ClaimRecordController implements ClaimRecords {
  readonly #keeper: RecordKeeper;
  readonly #holds: HoldLog;
  readonly #monitors: UsageMonitors | undefined;
  /** The key of the claim behind each record's key: a hash cannot be read backwards. */
  readonly #claimKeys = new ByNamespace<string>();
  /** By the record's key, for as long as the released claim exists. */
  readonly #releases = new Map<string, Release>();
  /** The keys under which someone else's Workload is in the way, and has been reported. */
  readonly #taken = new Set<string>();
  #contestReported = false;

  constructor(
    api: KubeApi,
    private readonly runtime: Runtime,
    private readonly options: ClaimRecordOptions,
  ) {
    const { usageMonitor } = options;
    this.#holds = new HoldLog(runtime);
    this.#keeper = new RecordKeeper(api, runtime, {
      name: 'claim-records',
      keeps: (name, record) => record.kind === CLAIM_RECORD_KIND || isClaimRecordName(name),
      work: (key) => this.#work(key),
      onRead: () => this.#enqueueAll(),
      onContested: (key) => this.#reportContest(key),
    });
    this.#monitors =
      usageMonitor === undefined
        ? undefined
        : new UsageMonitors(api, runtime, usageMonitor, (namespace) => this.#enqueueAll(namespace));
    runtime.signal.addEventListener('abort', () => this.#stop(), { once: true });
  }

  enqueue(claimKey: string): void {
    const key = recordKeyOf(refOf(claimKey));
    this.#claimKeys.set(key, this.options.claim(claimKey) && claimKey);
    this.#holds.note(claimKey, this.#claimOf(key));
    this.#keeper.enqueue(key);
  }

  release(claim: BilledClaim): Promise<void> {
    if (this.runtime.signal.aborted) return Promise.reject(termEnded());
    const key = recordKeyOf(claim);
    const earlier = this.#releases.get(key);
    const release: Release = earlier?.claim.uid === claim.uid ? earlier : { claim, waiters: [], done: false };
    if (release.done) return Promise.resolve();
    if (earlier && earlier !== release) settle(earlier);
    this.#releases.set(key, release);
    this.#keeper.enqueue(key);
    return new Promise((resolve, reject) => release.waiters.push({ resolve, reject }));
  }

  /** The claim behind a record's key. Once released it holds nothing, whatever its phase still says. */
  #claimOf(key: string): BilledClaim | undefined {
    const claimKey = this.#claimKeys.get(key);
    const claim = claimKey === undefined ? undefined : this.options.claim(claimKey);
    const release = this.#releases.get(key);
    return claim && release?.done && release.claim.uid === claim.uid ? { ...claim, holds: false } : claim;
  }

  async #work(key: string): Promise<void> {
    if (this.options.enqueued) await this.options.enqueued;
    const release = this.#releases.get(key);
    const claim = this.#claimOf(key);
    if (release && release.claim.uid !== claim?.uid) {
      // The claim went without waiting for us, and whatever it left is put right below.
      settle(release);
      this.#releases.delete(key);
    } else if (release && !release.done) {
      return this.#finish(key, release);
    }

    const stored = this.#keeper.stored(key);
    const isTaken = stored !== undefined && !isClaimsRecord(stored, claim);
    this.#reportTaken(key, isTaken && claim?.holds === true);
    if (isTaken) return;
    if (!claim?.holds) return this.#keeper.match(key, undefined);
    if (this.#keeper.isRead && this.#monitors?.isInPlace(claim.namespace) === false) {
      return this.#monitors.putInPlace(claim.namespace);
    }
    return this.#keeper.match(key, claimRecord(claim, this.options.usageMonitor));
  }

  async #finish(key: string, release: Release): Promise<void> {
    // While the record stands, a late create can only bounce off it.
    const inFlightFor = this.#keeper.inFlightFor(key);
    if (inFlightFor > 0) {
      this.#keeper.enqueue(key, inFlightFor);
      return;
    }
    try {
      const stored = await this.#keeper.read(key);
      if (stored && isClaimsRecord(stored, release.claim)) await this.#keeper.remove(key, stored);
    } catch (error) {
      for (const waiter of release.waiters.splice(0)) waiter.reject(error);
      throw error;
    }
    settle(release);
    this.enqueue(keyOf(release.claim));
  }

  #enqueueAll(namespace?: string): void {
    for (const key of this.#claimKeys.keys(namespace)) this.#keeper.enqueue(key);
  }

  #reportTaken(key: string, isTaken: boolean): void {
    if (!isTaken) return void this.#taken.delete(key);
    if (this.#taken.has(key)) return;
    this.#taken.add(key);
    this.runtime.log.warn(
      'a claim is not billed: a Workload of another kind has its record name; delete that',
      {
        workload: key,
      },
    );
  }

  #reportContest(key: string): void {
    if (this.#contestReported || this.#claimOf(key)?.deleting !== false) return;
    this.#contestReported = true;
    const advice =
      this.#monitors === undefined
        ? 'if that is Cozystack, start with --usage-monitor NAME'
        : '--usage-monitor is set, so look for another controller';
    this.runtime.log.warn(`something keeps deleting usage records; ${advice}`, { workload: key });
  }

  #stop(): void {
    for (const { waiters } of this.#releases.values()) {
      for (const waiter of waiters.splice(0)) waiter.reject(termEnded());
    }
  }
}

function recordKeyOf({ namespace, name }: Ref): string {
  return keyOf({ namespace, name: claimRecordName(name) });
}

function settle(release: Release): void {
  release.done = true;
  for (const waiter of release.waiters.splice(0)) waiter.resolve();
}

function termEnded(): Error {
  return new Error('the term ended before the usage record was deleted');
}
