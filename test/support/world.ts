import { type Core, startCore } from '../../src/core/core.js';
import type { KubeObject } from '../../src/kube/objects.js';
import { soleTerm, type Term } from '../../src/kube/term.js';
import { kindOf } from '../../src/sandbox/create.js';
import { startKubeletStandIn } from '../../src/sandbox/stand-ins/kubelet.js';
import { type KubeVirtOptions, startKubeVirtStandIn } from '../../src/sandbox/stand-ins/kubevirt.js';
import { DEFAULT_SETTINGS, type Settings } from '../../policy/model/settings.js';
import type { Client } from './api/client.js';
import { collectGarbage } from './api/collector.js';
import { ApiServer, type Write } from './api/server.js';
import { VirtualClock } from './clock.js';
import { seededRandom } from './random.js';
import { type LogLine, type VirtualRuntime, virtualRuntime } from './runtime.js';
import { Scheduler } from './scheduler/scheduler.js';

export interface WorldOptions {
  readonly seed?: number;
  readonly settings?: Partial<Settings>;
  /** False gives the stock scheduler, for the gate. */
  readonly extender?: boolean;
  /** Whether launchers get our scheduling gate. */
  readonly gate?: KubeVirtOptions['gate'];
  /** False leaves a stand-in out. */
  readonly kubelet?: boolean;
  readonly kubeVirt?: boolean;
  /** How long the garbage collector takes, or false for none. */
  readonly collector?: false | (() => number);
  /** With 0, gpu-ledger yields after every step, as on a machine that is overloaded. */
  readonly sliceMs?: number | undefined;
  /** False takes away the permission to stop a claim's consumer. */
  readonly mayEvict?: boolean;
  readonly onLog?: (line: LogLine) => void;
}

/** One process of gpu-ledger. */
export interface Replica {
  readonly core: Core;
  readonly api: Client;
  readonly runtime: VirtualRuntime;
}

const SPIN = { releases: 600, withinMs: 10_000 };

export const isOurs = ({ author }: Write) => author.startsWith('gpu-ledger');

/** The real core in a cluster made of models and stand-ins, on a virtual clock. */
export class World {
  readonly clock = new VirtualClock();
  readonly server = new ApiServer(this.clock);
  readonly scheduler: Scheduler;
  readonly settings: Settings;
  /** The stand-ins' connections, which can lag, pause and fail like any other. */
  readonly kubelet = this.server.client('kubelet');
  readonly kubeVirt = this.server.client('kubevirt');
  /** The replica that the scheduler calls. */
  leader: Replica | undefined;
  #replicas = 0;

  constructor(private readonly options: WorldOptions = {}) {
    const { seed = 1, extender = true, gate = false, kubelet = true, kubeVirt = true, collector } = options;
    this.settings = { ...DEFAULT_SETTINGS, ...options.settings };
    this.scheduler = new Scheduler(this.server, {
      extender: extender ? () => this.leader?.core.verbs : undefined,
      managedResources: this.settings.managedResources,
      random: options.seed === undefined ? () => 0 : seededRandom(seed),
    });
    if (kubelet) startKubeletStandIn(this.kubelet, virtualRuntime(this.clock, seed));
    if (kubeVirt) startKubeVirtStandIn(this.kubeVirt, virtualRuntime(this.clock, seed), { gate });
    if (collector !== false) collectGarbage(this.server, collector);
  }

  /** Adds objects from the builders, keeping any status, UID and creation time that they have. */
  seed(...objects: KubeObject[]): void {
    for (const object of objects) this.server.seed(kindOf(object), object);
  }

  /** Starts a replica that does not lead. It has sent nothing yet, so faults can still be set on its `api`. */
  spawn(): Replica {
    const number = ++this.#replicas;
    const api = this.server.client(`gpu-ledger-${number}`);
    const { seed = 1, onLog, sliceMs } = this.options;
    const runtime = virtualRuntime(this.clock, seed * 1000 + number, onLog, sliceMs);
    const core = startCore(api, runtime, this.settings);
    core.setMayEvict(this.options.mayEvict ?? true);
    // A loop of plans that write nothing would never let the virtual clock, or a test's time-out, run.
    let [at, releases] = [0, 0];
    core.ledger.subscribe(({ of }) => {
      if (this.clock.now() >= at + SPIN.withinMs) [at, releases] = [this.clock.now(), 0];
      if (of !== 'release' || ++releases !== SPIN.releases) return;
      runtime.log.error('it spins', { error: new RangeError('it reserves and releases without end') });
      runtime.stop();
    });
    return { core, api, runtime };
  }

  /** Makes a replica the leader: by default a new one, for as long as it lives. */
  start(replica = this.spawn(), term: Term = soleTerm(replica.runtime.signal)): Replica {
    replica.core.lead(term);
    return (this.leader = replica);
  }

  /** As `kill -9`: it sends nothing more, but what it has sent can still land. */
  crash(replica = this.leader): void {
    replica?.api.cut();
    replica?.runtime.stop();
    if (replica === this.leader) this.leader = undefined;
  }

  restart(): Replica {
    this.crash();
    return this.start();
  }

  /** Lets time pass until nobody has written for `quietMs`. The default outlasts the scheduler's back-off. */
  async settle(quietMs = 11_000, withinMs = 600_000): Promise<void> {
    const start = this.clock.now();
    const quietAt = () => Math.max(start, this.server.writes.at(-1)?.at ?? 0) + quietMs;
    while (this.clock.now() < quietAt()) {
      if (this.clock.now() - start > withinMs) {
        const { author, kind, key } = this.server.writes.at(-1)!;
        throw new Error(`writes do not cease: the last is by ${author}, to ${kind.kind} ${key}`);
      }
      await this.clock.advance(quietAt() - this.clock.now());
    }
  }
}
