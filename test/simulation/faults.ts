import { ANNOTATION } from '../../src/api/keys.js';
import {
  GPU_CLAIM_GROUPS,
  GPU_CLAIMS,
  GPU_CLASSES,
  HELM_RELEASES,
  NODES,
  PODS,
  RESOURCE_QUOTAS,
  VMIS,
  VMS,
} from '../../src/api/kinds.js';
import { ApiError } from '../../src/kube/api.js';
import type { Term } from '../../src/kube/term.js';
import { stopper } from '../../src/runtime/process.js';
import { WORKLOADS } from '../../src/usage/kinds.js';
import type { Fault, Request } from '../support/api/client.js';
import type { Dice } from '../support/random.js';
import type { BindPlan } from '../support/scheduler/scheduler.js';
import type { Replica, World } from '../support/world.js';
import { watchBindings } from './bindings.js';
import type { Knowledge } from './knowledge.js';
import type { Trace } from './trace.js';

/** The API server gives up on a request after about half a minute, so none lands later. */
export const LATEST_WRITE_MS = 20_000;

const WATCHED = [
  PODS,
  PODS,
  PODS,
  GPU_CLAIMS,
  GPU_CLAIMS,
  GPU_CLAIMS,
  GPU_CLAIM_GROUPS,
  NODES,
  VMIS,
  VMIS,
  VMS,
  WORKLOADS,
  RESOURCE_QUOTAS,
  HELM_RELEASES,
  GPU_CLASSES,
];

/** The writes that give out units are the ones worth holding up. */
export const givesUnits = ({ kind, subresource, body }: Request) =>
  subresource === 'binding' ||
  (['Bound', 'Attached'].includes(body?.status?.phase) &&
    (kind.kind !== 'GPUClaimGroup' || body.status.members));

const isFence = ({ body }: Request) =>
  body?.status?.fence ??
  [ANNOTATION.fence, ANNOTATION.nudge].some((key) => body?.metadata?.annotations?.[key]);

/** Keeps gpu-ledger running in a world and, between `start` and `stop`, does it harm. */
export class Faults {
  readonly #replicas = new Set<Replica>();
  /** What puts right the faults that are in force. */
  readonly #repairs = new Set<() => void>();
  readonly #rate: number;
  readonly #requestFaults: (() => Fault)[];
  readonly #blows: (() => string | undefined)[];
  /** By the key of an object: until when writes to it get no answer. They all land then. */
  readonly #stalls = new Map<string, number>();
  readonly #stallRate: number;
  /** By the key of an object: until when its writes, or only those that give out units, meet this fault. */
  readonly #barred = new Map<string, { until: number; fault: Fault; all: boolean }>();
  #active = false;
  hasRefused = false;
  /** A Binding that was begun after kube-scheduler had been told that the bind failed. */
  lateBinding: string | undefined;
  #standby: Replica | undefined;
  /** That of the last leader whose term was ended. */
  #lastWrite: Request | undefined;
  #endTerm = () => {};
  /** Ends the leadership once it has sent this many more writes, the last of which lands late. */
  #doom: { writes: number; end: () => void } | undefined;

  constructor(
    private readonly world: World,
    private readonly dice: Dice,
    private readonly knowledge: Knowledge,
    private readonly trace: Trace,
  ) {
    // A seed that has only some faults goes deeper into them than one that has all.
    const some = <T>(all: T[]) => all.filter(() => dice.chance(0.6));
    const late = () => dice.between(1, dice.pick([500, 5000, LATEST_WRITE_MS]));
    this.#rate = dice.pick([0, 0.05, 0.15, 0.3]);
    this.#stallRate = dice.pick([0, 0.2, 0.6]);
    this.#requestFaults = some<() => Fault>([
      () => 'error',
      () => 'conflict',
      () => 'throttle',
      () => 'timeout',
      () => ({ landsAfter: 0 }),
      () => ({ landsAfter: late() }),
      () => ({ delay: late() }),
      () => ({ answerDelay: late() }),
    ]);
    this.#blows = some([
      this.#lag,
      this.#lag,
      this.#hideEvents,
      this.#hideEvents,
      this.#breakWatches,
      this.#partition,
      this.#slowNeighbour,
      this.#bar,
      this.#crash,
      this.#depose,
    ]);
    const clumsy = dice.pick([0, 0, 0.3]);
    world.scheduler.planBind = (): BindPlan => {
      if (!this.#active || !dice.chance(clumsy)) return { delay: dice.between(1, 10) };
      return dice.pick<BindPlan>([
        { delay: late() },
        { delay: late(), mishap: 'never' },
        { delay: 1, mishap: { againAfter: late() } },
      ]);
    };
    this.#elect();
  }

  start(): void {
    this.#active = true;
  }

  /** Perhaps deals one blow. */
  strike(): void {
    const what = this.dice.pick(this.#blows)?.();
    if (what) this.trace.note(`fault: ${what}`);
  }

  /** Only requests that are already on their way can still do harm after this. */
  stop(): void {
    this.#active = false;
    this.#doom = undefined;
    for (const repair of this.#repairs) repair();
    this.trace.note('faults stop');
  }

  /** Kills the leader and kube-scheduler at once. It returns the next leader, and what restarts the scheduler. */
  failOver(): { leader: Replica; restartScheduler: () => void } {
    const restartScheduler = this.world.scheduler.crash();
    this.#kill(this.world.leader!);
    this.#elect();
    return { leader: this.world.leader!, restartScheduler };
  }

  readonly #lag = () => {
    const api = this.dice.pick([...this.#replicas])?.api;
    const [kind, ms] = [this.dice.pick(WATCHED), this.dice.pick([50, 500, 1500, 4000])];
    if (!api) return undefined;
    api.lag(kind, ms);
    this.#repairAfter(20_000, () => api.lag(kind, 0));
    return `${api.author} sees ${kind.plural} ${ms} ms late`;
  };

  /** A gap in a watch that ends in a 410, so that only a relist can show what happened in it. */
  readonly #hideEvents = () => {
    const api = this.world.leader?.api;
    const [kind, ms] = [this.dice.pick(WATCHED), this.dice.between(100, 12_000)];
    if (!api) return undefined;
    const resume = api.pause(kind);
    this.#repairAfter(ms, () => {
      api.expireWatches(kind);
      resume();
    });
    return `${api.author} misses ${ms} ms of ${kind.plural}, then gets 410`;
  };

  readonly #breakWatches = () => {
    this.world.leader?.api.breakWatches();
    return 'every watch breaks';
  };

  readonly #partition = () => {
    const api = this.world.leader?.api;
    const ms = this.dice.pick([500, 3000, 30_000]);
    if (!api) return undefined;
    api.cut();
    this.#repairAfter(ms, () => [...this.#replicas].some((replica) => replica.api === api) && api.restore());
    return `${api.author} cannot reach the API server for ${ms} ms`;
  };

  readonly #slowNeighbour = () => {
    const api = this.dice.pick([this.world.kubelet, this.world.kubeVirt]);
    const [kind, ms] = [
      api === this.world.kubelet ? PODS : this.dice.pick([PODS, VMIS]),
      this.dice.between(100, 4000),
    ];
    api.lag(kind, ms);
    this.#repairAfter(20_000, () => api.lag(kind, 0));
    return `${api.author} sees ${kind.plural} ${ms} ms late`;
  };

  /** As an admission policy, a webhook that is down, or the API server's flow control would. */
  readonly #bar = () => {
    const kind = this.dice.pick([GPU_CLAIMS, GPU_CLAIMS, PODS, PODS, GPU_CLAIM_GROUPS]);
    const key = `${kind.kind} ${this.dice.pick(['tenant-a', 'tenant-a-dev', 'tenant-b'])}`;
    const fault = this.dice.pick<Fault>([
      'throttle',
      { delay: 3000 },
      new ApiError(403, 'Forbidden', 'denied by a policy'),
      new ApiError(500, 'InternalError', 'failed calling webhook'),
    ]);
    const [ms, all] = [this.dice.between(500, 20_000), this.dice.chance(0.5)];
    this.#barred.set(key, { until: this.world.clock.monotonic() + ms, fault, all });
    return `${all ? 'all writes' : 'placements'} of ${key} meet ${JSON.stringify(fault)} for ${ms} ms`;
  };

  readonly #crash = () =>
    this.#doomLeader((leader) => {
      this.trace.note(`fault: ${leader.api.author} is killed`);
      this.#kill(leader);
    });

  /** It loses the Lease but lives on, and may be the one to win it next. */
  readonly #depose = () => {
    this.#standby ??= this.#spawn();
    return this.#doomLeader((leader) => {
      this.trace.note(`fault: ${leader.api.author} is deposed`);
      this.#endTerm();
      this.world.leader = undefined;
      this.#repairAfter(this.dice.between(3000, 8000), () => {
        if (this.#standby) this.#kill(leader);
        else this.#standby = leader;
      });
    });
  };

  #doomLeader(end: (leader: Replica) => void): undefined {
    const { leader } = this.world;
    if (!leader) return;
    this.#doom = {
      writes: this.dice.between(1, 4),
      end: () => {
        if (leader !== this.world.leader) return;
        // Otherwise the scheduler's note of a failed bind would change the pod, and do the fence's work.
        if (this.dice.chance(0.6)) {
          this.trace.note('fault: kube-scheduler goes down too');
          this.#repairAfter(LATEST_WRITE_MS + 1000, this.world.scheduler.crash());
        }
        end(leader);
        this.#repairAfter(this.dice.between(1, this.dice.pick([2000, 12_000])), () => this.#elect());
      },
    };
  }

  #elect(): void {
    const replica = this.#standby ?? this.#spawn();
    this.#standby = undefined;
    const ended = stopper();
    let valid = true;
    const term: Term = { signal: ended.signal, isValid: () => valid };
    replica.runtime.signal.addEventListener('abort', () => ended.abort());
    // A process that was paused finds its term over before any timer tells it so.
    this.#endTerm = () => {
      valid = false;
      this.#repairAfter(this.dice.between(0, 2000), () => ended.abort());
    };
    this.trace.note(`${replica.api.author} leads`);
    if (this.#active && this.dice.chance(0.6)) this.#hinderFence(replica);
    this.world.start(replica, term);
  }

  /** It must then decide beside objects on which a late write can still land. */
  #hinderFence({ api }: Replica): void {
    const fault = this.dice.pick<Fault>(['throttle', new ApiError(403, 'Forbidden', 'denied by a policy')]);
    this.hasRefused ||= fault !== 'throttle';
    this.trace.note(`fault: ${api.author} cannot fence`);
    // Placing the object of the late write itself would fence it too.
    const { kind, namespace, name } = this.#lastWrite ?? {};
    const isLateObject = (request: Request) =>
      request.isWrite && request.kind === kind && request.namespace === namespace && request.name === name;
    const mend = api.always((request) => isFence(request) || isLateObject(request), fault);
    this.#repairAfter(LATEST_WRITE_MS + 2000, mend);
  }

  #spawn(): Replica {
    const replica = this.world.spawn();
    replica.api.latency = () => this.dice.between(1, 8);
    this.knowledge.follow(replica);
    const note = watchBindings(replica, (what) => (this.lateBinding ??= what));
    replica.api.intercept((request) => {
      const fault = this.#faultFor(replica, request);
      note(request, fault);
      return fault;
    });
    this.#replicas.add(replica);
    return replica;
  }

  #kill(replica: Replica): void {
    this.#replicas.delete(replica);
    this.world.crash(replica);
  }

  #faultFor(replica: Replica, request: Request): Fault | undefined {
    if (!this.#active || request.kind.kind === 'Event') return undefined;
    const fault =
      this.#doomed(replica, request) ??
      this.#refused(request) ??
      this.#stalled(request) ??
      this.#random(request);
    const { verb, kind, name = '', subresource = '' } = request;
    if (fault)
      this.trace.note(
        `fault: ${replica.api.author} ${verb} ${kind.kind} ${name} ${subresource} meets ${JSON.stringify(fault)}`,
      );
    return fault;
  }

  #doomed(replica: Replica, request: Request): Fault | undefined {
    if (!this.#doom || replica !== this.world.leader || !request.isWrite) return undefined;
    if (
      (this.#doom.writes -= request.subresource === 'binding' ? Infinity : givesUnits(request) ? 1 : 0.1) > 0
    )
      return undefined;
    this.#lastWrite = request;
    this.world.clock.after(0, this.#doom.end);
    this.#doom = undefined;
    return this.dice.pick<Fault>([
      'timeout',
      { delay: 1 },
      { delay: this.dice.between(1000, 8000) },
      { delay: LATEST_WRITE_MS },
      { delay: LATEST_WRITE_MS },
    ]);
  }

  #refused(request: Request): Fault | undefined {
    const bar = this.#barred.get(`${request.kind.kind} ${request.namespace}`);
    if (!bar || !request.isWrite || this.world.clock.monotonic() >= bar.until) return undefined;
    if (!bar.all && !givesUnits(request)) return undefined;
    this.hasRefused ||= bar.fault !== 'throttle';
    return bar.fault;
  }

  #stalled(request: Request): Fault | undefined {
    const key = `${request.kind.kind} ${request.namespace}/${request.name}`;
    const now = this.world.clock.monotonic();
    if (request.isWrite && now < (this.#stalls.get(key) ?? 0))
      return { landsAfter: this.#stalls.get(key)! - now };
    if (!givesUnits(request) || !this.dice.chance(this.#stallRate)) return undefined;
    const landsAfter = this.dice.between(1000, LATEST_WRITE_MS);
    this.#stalls.set(key, now + landsAfter);
    return { landsAfter };
  }

  #random({ isWrite }: Request): Fault | undefined {
    if (isWrite) return this.dice.chance(this.#rate) ? this.dice.pick(this.#requestFaults)?.() : undefined;
    return this.dice.chance(this.#rate / 4)
      ? this.dice.pick<Fault>(['error', 'throttle', 'timeout'])
      : undefined;
  }

  #repairAfter(ms: number, mend: () => unknown): void {
    const repair = () => {
      if (this.#repairs.delete(repair)) mend();
    };
    this.#repairs.add(repair);
    this.world.clock.after(ms, repair);
  }
}
