import { isDeepStrictEqual } from 'node:util';
import type { KubeApi } from '../../kube/api.js';
import { EventRecorder } from '../../kube/events.js';
import type { Runtime } from '../../runtime/runtime.js';
import { CLAIM_RECORD_KIND } from '../keys.js';
import { type Hold, paysFor } from './billed-units.js';
import { type Inventory, type InventoryListener, watchInventory } from './inventory.js';
import { endpointFor, type MetricsEndpoint } from './metrics-url.js';
import {
  eventTarget,
  hasReservedKind,
  type Monitor,
  recorderOf,
  type Selectable,
  selects,
} from './monitor.js';
import { type Question, SizePoller } from './size-poller.js';
import { SourceRecords } from './source-records.js';
import type { Source } from './sources.js';
import { StatusWriter } from './status-writer.js';

export interface MonitorOptions {
  /** From `--bucket-metrics-url`. */
  readonly bucketMetrics: MetricsEndpoint | undefined;
}

/** Runs the WorkloadMonitor controller until `runtime.signal` aborts. */
export function startWorkloadMonitors(api: KubeApi, runtime: Runtime, options: MonitorOptions): void {
  new MonitorController(api, runtime, options);
}

/** Tells records, statuses and bucket sizes which of their keys an event touches. */
class MonitorController implements InventoryListener {
  readonly #inventory: Inventory;
  readonly #events: EventRecorder;
  readonly #sizes: SizePoller;
  readonly #records: SourceRecords;
  readonly #statuses: StatusWriter;

  constructor(
    api: KubeApi,
    private readonly runtime: Runtime,
    private readonly options: MonitorOptions,
  ) {
    const inventory = (this.#inventory = watchInventory(api, runtime, this));
    this.#events = new EventRecorder(api, runtime);
    this.#sizes = new SizePoller(runtime, {
      question: (key) => this.#question(key),
      onSizes: (key) => this.#bucketsOf(key).forEach(({ recordKey }) => this.#records.enqueue(recordKey)),
      onFailure: (key, error) =>
        this.#warn(
          key,
          'BucketMetricsUnavailable',
          `cannot read bucket sizes, so the stored ones stay: ${error}`,
        ),
    });
    this.#records = new SourceRecords(api, runtime, { inventory, sizes: this.#sizes, events: this.#events });
    this.#statuses = new StatusWriter(api, runtime, { ...inventory, pods: inventory.sources.pod });
  }

  onMonitor(versions: readonly Monitor[]): void {
    const onlyStatus = versions.length > 1 && isDeepStrictEqual(versions[0]?.rules, versions[1]?.rules);
    for (const monitor of versions) {
      this.#statuses.enqueue(monitor.key);
      if (onlyStatus) continue;
      this.#records.touchRecordsOf(monitor);
      this.#sizes.enqueue(monitor.key);
      // Its buckets may pass to or from a neighbour.
      this.onMonitoring(monitor.namespace);
      if (hasReservedKind(monitor) && monitor === this.#inventory.monitors.get(monitor.key)) {
        this.#warn(
          monitor.key,
          'ReservedKind',
          `it records nothing: the kind ${CLAIM_RECORD_KIND} is for GPUClaims`,
        );
      }
    }
  }

  onSource(versions: readonly Source[]): void {
    for (const source of versions) {
      this.#records.enqueue(source.recordKey);
      for (const { key } of this.#selecting(source))
        (source.bucket ? this.#sizes : this.#statuses).enqueue(key);
    }
  }

  onVolume(versions: readonly Selectable[]): void {
    for (const { key } of versions.flatMap((volume) => this.#selecting(volume))) this.#statuses.enqueue(key);
  }

  onHold(versions: readonly Hold[]): void {
    for (const hold of versions) {
      for (const { gpuUser, recordKey } of this.#inventory.sources.pod.in(hold.namespace)) {
        if (gpuUser && paysFor(hold, gpuUser)) this.#records.enqueue(recordKey);
      }
    }
  }

  onMonitoring(namespace: string): void {
    for (const { key } of this.#inventory.monitors.in(namespace)) this.#sizes.enqueue(key);
  }

  onUpheaval(): void {
    this.#records.enqueueAll();
    for (const { key } of this.#inventory.monitors.all()) {
      this.#statuses.enqueue(key);
      this.#sizes.enqueue(key);
    }
  }

  #selecting(object: Selectable): Monitor[] {
    return this.#inventory.monitors.in(object.namespace).filter((monitor) => selects(monitor, object));
  }

  /** The buckets whose records this monitor writes. */
  #bucketsOf(key: string): Source[] {
    const { monitors, sources } = this.#inventory;
    const monitor = monitors.get(key);
    if (!monitor) return [];
    const rivals = monitors.in(monitor.namespace);
    return sources.bucket
      .in(monitor.namespace)
      .filter((bucket) => selects(monitor, bucket) && recorderOf(bucket, rivals) === monitor);
  }

  #question(key: string): Question | undefined {
    const sources = this.#bucketsOf(key);
    const buckets = sources.flatMap(({ bucket }) => bucket?.name ?? []);
    const monitoring = this.#inventory.monitoring.get(sources[0]?.namespace ?? '');
    const endpoint = endpointFor(this.options.bucketMetrics, monitoring);
    return endpoint && buckets.length > 0 ? { endpoint, buckets } : undefined;
  }

  #warn(key: string, reason: string, message: string): void {
    const monitor = this.#inventory.monitors.get(key);
    if (!monitor) return;
    this.runtime.log.warn(message, { monitor: key, reason });
    this.#events.record(eventTarget(monitor), 'Warning', reason, message);
  }
}
