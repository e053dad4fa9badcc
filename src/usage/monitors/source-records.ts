import type { KubeApi } from '../../kube/api.js';
import type { EventRecorder } from '../../kube/events.js';
import { refOf } from '../../kube/objects.js';
import type { Runtime } from '../../runtime/runtime.js';
import { CLAIM_RECORD_KIND, USAGE_LABEL } from '../keys.js';
import { RecordKeeper } from '../record-keeper.js';
import type { StoredRecord } from '../record.js';
import { billedUnits } from './billed-units.js';
import { type Inventory, sourceOf } from './inventory.js';
import { type Monitor, monitorLabel, recorderOf, selects } from './monitor.js';
import type { SizePoller } from './size-poller.js';
import { belongsToClaim, sourceRecord } from './source-record.js';
import type { Source } from './sources.js';

export interface SourceRecordInputs {
  readonly inventory: Inventory;
  readonly sizes: SizePoller;
  readonly events: EventRecorder;
}

/** Gives each selected object its record, and deletes the records that no monitor accounts for. */
export class SourceRecords {
  readonly #keeper: RecordKeeper;
  /** The warning last given under each record's key. */
  readonly #warnings = new Map<string, string>();

  constructor(
    api: KubeApi,
    private readonly runtime: Runtime,
    private readonly inputs: SourceRecordInputs,
  ) {
    this.#keeper = new RecordKeeper(api, runtime, {
      name: 'source-records',
      keeps: () => true,
      work: (key) => this.#work(key),
      onRead: () => this.enqueueAll(),
      onContested: (workload) => {
        if (typeof sourceOf(inputs.inventory, workload) === 'string') return;
        runtime.log.warn(
          'something keeps deleting a record; if Cozystack runs here, drop --workload-monitors',
          {
            workload,
          },
        );
      },
    });
  }

  enqueue(recordKey: string): void {
    this.#keeper.enqueue(recordKey);
  }

  /** Every record that this version of a monitor selects the source of, or is named on. */
  touchRecordsOf(monitor: Monitor): void {
    for (const kind of Object.values(this.inputs.inventory.sources)) {
      for (const source of kind.in(monitor.namespace))
        if (selects(monitor, source)) this.enqueue(source.recordKey);
    }
    this.#keeper.enqueueStored(monitor.namespace);
  }

  enqueueAll(): void {
    for (const kind of Object.values(this.inputs.inventory.sources)) {
      for (const source of kind.all()) this.enqueue(source.recordKey);
    }
    this.#keeper.enqueueStored();
  }

  async #work(key: string): Promise<void> {
    const { inventory } = this.inputs;
    const source = sourceOf(inventory, key);
    if (source === 'unread' || !inventory.monitors.isRead()) return;
    const monitors = inventory.monitors.in(refOf(key).namespace ?? '');
    const monitor = typeof source === 'string' ? undefined : recorderOf(source, monitors);
    const stored = this.#keeper.stored(key);
    if (typeof source !== 'string' && monitor) return this.#record(source, monitor, stored);

    this.#warnings.delete(key);
    if (stored && (belongsToClaim(stored) || (source === 'foreign' && hasMonitor(stored, monitors)))) return;
    return this.#keeper.match(key, undefined);
  }

  async #record(source: Source, monitor: Monitor, stored: StoredRecord | undefined): Promise<void> {
    const { inventory, sizes } = this.inputs;
    const { holds, classes } = inventory;
    const { gpuUser, bucket } = source;
    if (stored?.kind === CLAIM_RECORD_KIND) return;
    if (gpuUser && !(holds.isRead() && classes.isRead())) return;
    this.#warnOnce(source);
    const billed = gpuUser
      ? billedUnits(gpuUser, holds.in(source.namespace), (name) => classes.get(name))
      : undefined;
    const measured = bucket?.name === undefined ? undefined : sizes.sizesOf(monitor.key, bucket.name);
    await this.#keeper.match(
      source.recordKey,
      sourceRecord(source, monitor, { billed, sizes: measured, stored }),
    );
  }

  #warnOnce({ recordKey, namespace, owner, warning }: Source): void {
    if (warning === undefined) return void this.#warnings.delete(recordKey);
    if (this.#warnings.get(recordKey) === owner.uid + warning) return;
    this.#warnings.set(recordKey, owner.uid + warning);
    this.runtime.log.warn(warning, { namespace, pod: owner.name });
    this.inputs.events.record({ ...owner, namespace }, 'Warning', 'InvalidResources', warning);
  }
}

/** A record that another program keeps for a monitor that exists is that program's to delete. */
function hasMonitor({ labels }: StoredRecord, monitors: readonly Monitor[]): boolean {
  return monitors.some((monitor) => monitorLabel(monitor) === labels[USAGE_LABEL.monitor]);
}
