import { hasStatus, isUncertain, type KubeApi, unlessMissing } from '../kube/api.js';
import { Informer } from '../kube/informer.js';
import { refOf } from '../kube/objects.js';
import { WorkQueue } from '../kube/queue.js';
import type { Runtime } from '../runtime/runtime.js';
import { ByNamespace } from './by-namespace.js';
import { CreatePacing } from './create-pacing.js';
import { type WorkloadObject, WORKLOADS } from './kinds.js';
import {
  correction,
  isLeftOver,
  isResized,
  newWorkload,
  type StoredRecord,
  storedRecord,
  type UsageRecord,
} from './record.js';

export interface KeeperOptions {
  readonly name: string;
  /** Whether a stored record is of any interest. */
  keeps(name: string, record: StoredRecord): boolean;
  /** Decides about one record, and calls `match`. It runs for one key at a time and is retried if it throws. */
  work(key: string): Promise<void>;
  /** The stored records have been read, or the CRD has been installed: enqueue every record that should exist. */
  onRead(): void;
  /** Something else has deleted this record several times in a row. */
  onContested(key: string): void;
}

const CONTESTED_AFTER = 3;

/** Makes stored usage records match those that are wanted. A key is a record's `namespace/name`. */
export class RecordKeeper {
  readonly #records: Informer<WorkloadObject, StoredRecord>;
  readonly #stored = new ByNamespace<StoredRecord>();
  readonly #queue: WorkQueue;
  readonly #pacing: CreatePacing;
  /** The UIDs of records that we are deleting, until the watch shows them gone. */
  readonly #removals = new Map<string, 'sent' | 'done'>();

  constructor(
    private readonly api: KubeApi,
    runtime: Runtime,
    private readonly options: KeeperOptions,
  ) {
    this.#pacing = new CreatePacing(runtime);
    this.#queue = new WorkQueue(runtime, options.name, (key) => options.work(key));
    let wasRead = false;
    this.#records = new Informer(api, runtime, {
      kind: WORKLOADS,
      view: (object) => {
        const record = storedRecord(object);
        return options.keeps(object.metadata?.name ?? '', record) ? record : undefined;
      },
      onChange: (key, next, previous) => {
        this.#stored.set(key, next);
        if (previous && !next) this.#noteGone(key, previous);
        this.enqueue(key);
      },
      onState: () => {
        if (this.isRead && !wasRead) {
          this.enqueueStored();
          options.onRead();
        }
        wasRead = this.isRead;
      },
    });
  }

  /** False until the first list, and while the Workload CRD is missing. */
  get isRead(): boolean {
    return this.#records.state === 'synced';
  }

  stored(key: string): StoredRecord | undefined {
    const record = this.#records.get(key);
    return record && this.#removals.get(record.uid) === 'done' && !record.deleting ? undefined : record;
  }

  enqueue(key: string, afterMs = 0): void {
    if (afterMs > 0) this.#queue.addAfter(key, afterMs);
    else this.#queue.add(key);
  }

  enqueueStored(namespace?: string): void {
    for (const key of this.#stored.keys(namespace)) this.enqueue(key);
  }

  /** How much longer a create of ours that got no answer may still land. */
  inFlightFor(key: string): number {
    return this.#pacing.inFlightFor(key);
  }

  /** Takes one step towards `wanted`, and enqueues the key again if another is needed. */
  async match(key: string, wanted: UsageRecord | undefined): Promise<void> {
    const stored = this.stored(key);
    if (!wanted) this.#forget(key);
    if (!this.isRead || stored?.deleting) return;
    if (!stored) return wanted && this.#create(key, wanted);
    if (!wanted || isLeftOver(stored, wanted.owner) || isResized(stored, wanted)) {
      await this.remove(key, stored);
      this.enqueue(key);
      return;
    }
    const patch = correction(stored, wanted);
    const written = patch && (await unlessMissing(this.api.patch(WORKLOADS, refOf(key), patch)));
    if (written) this.#records.observe(written);
  }

  /** Asks the API server, not the watch. */
  async read(key: string): Promise<StoredRecord | undefined> {
    const object = await unlessMissing(this.api.get(WORKLOADS, refOf(key)));
    if (object) this.#records.observe(object);
    return object && storedRecord(object);
  }

  /** Deletes exactly this version, so that a late request cannot take a newer record. */
  async remove(key: string, { uid, resourceVersion }: StoredRecord): Promise<void> {
    const isWatched = (): boolean => this.#records.get(key)?.uid === uid;
    if (isWatched()) this.#removals.set(uid, 'sent');
    await unlessMissing(this.api.delete(WORKLOADS, refOf(key), { preconditions: { uid, resourceVersion } }));
    if (isWatched()) this.#removals.set(uid, 'done');
  }

  async #create(key: string, wanted: UsageRecord): Promise<void> {
    const delay = this.#pacing.delay(key, wanted.ownerDeleting);
    if (delay > 0) {
      this.enqueue(key, delay);
      return;
    }
    try {
      this.#records.observe(await this.api.create(WORKLOADS, newWorkload(key, wanted)));
    } catch (error) {
      if (isUncertain(error)) this.#pacing.unanswered(key);
      const exists = hasStatus(error, 409) && (await this.read(key)) !== undefined;
      if (!exists && !isNamespaceEnding(error)) throw error;
    }
  }

  #noteGone(key: string, { uid }: StoredRecord): void {
    if (this.#removals.delete(uid)) return;
    if (this.#pacing.deletedByOthers(key) === CONTESTED_AFTER) this.options.onContested(key);
  }

  #forget(key: string): void {
    const inFlightFor = this.inFlightFor(key);
    if (inFlightFor > 0) this.enqueue(key, inFlightFor);
    else this.#pacing.forget(key);
  }
}

/** A namespace that is being deleted accepts nothing new, and never will again. */
export function isNamespaceEnding(error: unknown): boolean {
  return hasStatus(error, 403) && error.message.includes('being terminated');
}
