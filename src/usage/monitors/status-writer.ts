import { isDeepStrictEqual } from 'node:util';
import { CRDS } from '../../api/kinds.js';
import { type KubeApi, unlessMissing } from '../../kube/api.js';
import type { KubeObject } from '../../kube/objects.js';
import { WorkQueue } from '../../kube/queue.js';
import type { Runtime } from '../../runtime/runtime.js';
import { type MonitorObject, WORKLOAD_MONITORS } from '../kinds.js';
import { type Monitor, selects } from './monitor.js';
import type { Source } from './sources.js';
import { isStored, type UnsettledVolume, type Volumes, type WantedStatus, wantedStatus } from './status.js';
import type { Watched } from './watched.js';

export interface StatusInputs {
  readonly monitors: Watched<Monitor> & { observe(object: MonitorObject): void };
  readonly pods: Watched<Source>;
  readonly volumes: Watched<UnsettledVolume>;
}

interface Schema {
  properties?: Record<string, Schema | undefined>;
}

interface CrdObject extends KubeObject {
  spec?: { versions?: { name: string; schema?: { openAPIV3Schema?: Schema } }[] };
}

/** How long the first list of DataVolumes may take before statuses are written without it. */
const FIRST_READ_MS = 2000;

/** Keeps each monitor's status. */
export class StatusWriter {
  readonly #queue: WorkQueue;
  readonly #patientUntil: number;
  /** What we last wrote, and the version that came of it. A CRD that prunes `message` never shows it stored. */
  readonly #written = new Map<string, { status: WantedStatus; resourceVersion: string | undefined }>();

  constructor(
    private readonly api: KubeApi,
    private readonly runtime: Runtime,
    private readonly inputs: StatusInputs,
  ) {
    this.#queue = new WorkQueue(runtime, 'monitor-status', (key) => this.#work(key));
    this.#patientUntil = runtime.clock.monotonic() + FIRST_READ_MS;
  }

  enqueue(key: string): void {
    this.#queue.add(key);
  }

  async #work(key: string): Promise<void> {
    const { monitors, pods, volumes } = this.inputs;
    const monitor = monitors.get(key);
    if (!monitor) return void this.#written.delete(key);
    if (!pods.isRead()) return;
    const patience = this.#patientUntil - this.runtime.clock.monotonic();
    if (patience > 0 && !volumes.isRead() && !volumes.isBroken()) {
      this.#queue.addAfter(key, patience);
      return;
    }

    const selected = pods.in(monitor.namespace).filter((pod) => selects(monitor, pod));
    const status = wantedStatus(monitor, selected, await this.#volumesOf(monitor));
    const { resourceVersion } = monitor;
    if (isStored(status, monitor.status)) return;
    if (isDeepStrictEqual(this.#written.get(key), { status, resourceVersion })) return;

    const patch = { metadata: { resourceVersion }, status: { ...status, message: status.message ?? null } };
    const ref = { namespace: monitor.namespace, name: monitor.name };
    const result = await unlessMissing(this.api.patch(WORKLOAD_MONITORS, ref, patch, 'status'));
    if (!result) return;
    this.#written.set(key, { status, resourceVersion: result.metadata?.resourceVersion });
    monitors.observe(result);
  }

  async #volumesOf(monitor: Monitor): Promise<Volumes> {
    const { volumes } = this.inputs;
    if (volumes.isRead() && !volumes.isBroken()) {
      return { unsettled: volumes.in(monitor.namespace).filter((volume) => selects(monitor, volume)) };
    }
    const { operational, message } = monitor.status;
    const isInDoubt = operational === false && !message;
    return { storesMessage: !isInDoubt || (await this.#crdHasMessage()) };
  }

  /** False when the CRD cannot be read either, which keeps the stored verdict. */
  async #crdHasMessage(): Promise<boolean> {
    const [group = '', version] = WORKLOAD_MONITORS.apiVersion.split('/');
    const ref = { name: `${WORKLOAD_MONITORS.plural}.${group}` };
    const crd = await this.api.get<CrdObject>(CRDS, ref).catch(() => undefined);
    const schema = crd?.spec?.versions?.find(({ name }) => name === version)?.schema?.openAPIV3Schema;
    return schema?.properties?.status?.properties?.message !== undefined;
  }
}
