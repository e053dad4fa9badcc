// One seed of the simulation. It replays exactly on the same commit.
//
// A seed draws:
// - A fleet: 2 to 5 small nodes, one or two classes, up to three tenants; CPU that is plentiful, scarce or sold in
//   shares; the extender, the gate, or both.
// - What tenants and operators do: the actions of tenants.ts, dates.ts, groups.ts, loans.ts and operators.ts.
// - Faults of requests: 500s, conflicts, 429s, a namespace's writes denied or slow, a refused fence, and time-outs
//   whose writes land at once, up to 20 s later, or never.
// - Faults of watches: a different lag for each kind, gaps that end in 410, broken connections, partitions.
// - Faults of processes: a crash between any two writes, a deposed leader's late writes, a process that yields after
//   every step, binds that come late, twice or never.
//
// When the faults stop, and again after each of four more actions, all must come to rest with nothing overdue. Half
// a minute later, every idle claim whose owner could not start must say so. One seed in ten then runs late-write.ts,
// and about one in twenty hostile.ts. The model scheduler never retries a refused pod by itself, so a missing nudge
// shows.
//
// A set whose claims several consumers contend for, or that a `Stay` claim or maintenance keeps in place, is not
// required to start. Of making room, only what one move solves is required. vGPU classes, `maxDuration`, observe
// mode, the Lease itself and a pin that kube-scheduler refuses are tested elsewhere.
import { PODS } from '../../src/api/kinds.js';
import { ApiError, hasStatus } from '../../src/kube/api.js';
import { messageOf } from '../../src/runtime/runtime.js';
import type { Checker } from '../checker/checker.js';
import { checked } from '../support/checked.js';
import { Dice } from '../support/random.js';
import type { LogLine } from '../support/runtime.js';
import type { Attempt } from '../support/scheduler/scheduler.js';
import { isOurs, World } from '../support/world.js';
import { DATE_ACTIONS, isNearADate } from './dates.js';
import { drift } from './drift.js';
import { Faults, LATEST_WRITE_MS } from './faults.js';
import { type Action, drawFleet, populate, type Scene, SETTINGS } from './fleet.js';
import { GROUP_ACTIONS } from './groups.js';
import { floodBesideAnOrder } from './hostile.js';
import { Knowledge } from './knowledge.js';
import { raceALateWrite } from './late-write.js';
import { LOAN_ACTIONS } from './loans.js';
import { OPERATOR_ACTIONS } from './operators.js';
import { Overdue } from './overdue.js';
import { starveALargeOrder } from './starvation.js';
import { TENANT_ACTIONS } from './tenants.js';
import { Trace } from './trace.js';

export interface Outcome {
  readonly seed: number;
  /** The first thing that went wrong. */
  readonly failure: string | undefined;
  readonly trace: Trace;
  readonly world: World;
}

/** Longer than a late write and the longest wait that it can start. */
const QUIET_AFTER_FAULTS_MS = LATEST_WRITE_MS + 20_000;
/** P7's second, on top of the scheduler's back-off. */
const QUIET_AFTER_ONE_ACTION_MS = 11_000;
const UNSTARTABLE_AFTER_MS = 32_000;
const LONGEST_BACKOFF_MS = 60_000;
const TURN_MS = 13_000;
const MOST_TURNS = 10;
/** A seed has a few hundred. Without a bound, a loop of writes would take hours to reach the limit of time. */
const MOST_WRITES = 5000;

/** One run: a storm of actions and faults, a calm in which all must come right, then actions one at a time. */
class Simulation {
  readonly world: World;
  readonly trace: Trace;
  readonly #scene: Scene;
  readonly #checker: Checker;
  /** By namespace. */
  readonly #waitingPodWentAt = new Map<string, number>();
  readonly #faults: Faults;
  readonly #actions: readonly (readonly [number, Action])[];
  #bug: string | undefined;

  constructor(seed: number) {
    const dice = new Dice(seed);
    const fleet = drawFleet(dice);
    const neighbours = dice.fork();
    const world = (this.world = new World({
      seed,
      settings: { ...SETTINGS, narrowFilter: dice.chance(0.7), evictions: dice.chance(0.7) },
      extender: fleet.entrance !== 'gate',
      gate: () => fleet.entrance === 'gate' || (fleet.entrance === 'both' && neighbours.chance(0.5)),
      collector: () => neighbours.between(1, 2000),
      sliceMs: dice.chance(0.25) ? 0 : undefined,
      onLog: (line) => this.#onLog(line),
    }));
    world.kubelet.latency = () => neighbours.between(1, 300);
    world.kubeVirt.latency = () => neighbours.between(1, 15);
    this.trace = new Trace(world.clock);
    this.trace.note(`fleet: ${JSON.stringify(fleet)}`);
    world.server.onWrite((write) => this.#checker.violations.length === 0 && this.trace.note(write));

    world.server.onWrite(({ kind, key }) => {
      if (world.server.version !== MOST_WRITES) return;
      world.clock.after(0, () => {
        throw new Error(`writes do not cease: the last is to ${kind.kind} ${key}`);
      });
    });

    const knowledge = new Knowledge();
    this.#checker = checked(world, ({ author }) => knowledge.of(author));
    world.server.onWrite(({ type, kind, object }) => {
      if (type === 'DELETED' && kind === PODS && !object.spec.nodeName)
        this.#waitingPodWentAt.set(object.metadata.namespace, world.clock.now());
    });
    this.#scene = { world, dice, fleet };
    populate(this.#scene);
    this.#faults = new Faults(world, dice.fork(), knowledge, this.trace);
    this.#actions = [
      ...TENANT_ACTIONS.filter(() => dice.chance(0.85)),
      ...DATE_ACTIONS.filter(() => dice.chance(0.85)),
      ...GROUP_ACTIONS.filter(() => dice.chance(0.85)),
      ...LOAN_ACTIONS,
      ...OPERATOR_ACTIONS.filter(() => dice.chance(0.5)),
    ];
  }

  async run(): Promise<void> {
    const { dice } = this.#scene;
    const pace = dice.pick([300, 2000, 5000]);
    this.#faults.start();
    for (let left = dice.between(15, 50); left > 0; left--) {
      if (dice.chance(0.3)) this.#faults.strike();
      this.#act();
      await this.#pause(dice.between(0, dice.pick([0, 30, pace, pace])));
      this.#requireSafe();
    }
    this.#faults.stop();
    if (this.#faults.hasRefused) await this.world.clock.advance(LONGEST_BACKOFF_MS);
    // A namespace for whose pod borrowers have left in vain evicts nobody for a while.
    if (this.#scene.fleet.lending) await this.world.clock.advance(QUIET_AFTER_FAULTS_MS + LONGEST_BACKOFF_MS);
    await this.#requireRest(QUIET_AFTER_FAULTS_MS);
    for (let left = 4; left > 0; left--) {
      const since = this.world.clock.now();
      this.#act();
      await this.#requireRest(QUIET_AFTER_ONE_ACTION_MS);
      this.#requireNoVainEviction(since);
    }
    const finale = dice.weighted([
      [80, undefined],
      [10, raceALateWrite],
      [5, floodBesideAnOrder],
      [5, starveALargeOrder],
    ]);
    if (finale) this.trace.note(`action: ${await finale(this.#scene, this.#faults)}`);
    await this.#requireRest(UNSTARTABLE_AFTER_MS);
    this.#checker.longAtRest();
    this.#requireSafe();
  }

  /** Often it is cut short just after a write of gpu-ledger's, so that the next action falls inside a plan. */
  async #pause(ms: number): Promise<void> {
    const { clock, server } = this.world;
    const { dice } = this.#scene;
    const end = clock.now() + ms;
    let writesLeft = dice.chance(0.4) ? dice.between(1, 4) : Infinity;
    const stop = server.onWrite(
      (write) => (writesLeft -= Number(isOurs(write) && write.kind.kind !== 'Event')),
    );
    await clock.until(() => writesLeft <= 0 || clock.now() >= end, ms);
    stop();
  }

  #act(): void {
    for (let tries = 0; tries < 5; tries++) {
      try {
        const done = this.#scene.dice.weighted(this.#actions)(this.#scene);
        if (done) return this.trace.note(`action: ${done}`);
      } catch (error) {
        // Its namespace is being deleted.
        if (!hasStatus(error, 403)) throw error;
      }
    }
  }

  async #requireRest(quietMs: number): Promise<void> {
    await this.#settle(quietMs);
    // Room that was kept for a pod in vain lapses without a write, and the next in line then has its turn.
    const { reservations } = this.world.leader!.core.ledger;
    for (let turn = 0; turn < MOST_TURNS && (reservations.size > 0 || isNearADate(this.world)); turn++)
      await this.#settle(Math.max(TURN_MS, quietMs));
    await this.#outwaitPauseInEvictions(quietMs);
    this.#checker.atRest({ now: this.world.clock.now() });
    this.#checker.historyAtRest();
    this.#requireSafe();
    const [wrong] = [...drift(this.world, this.#checker)].map((what) => `P6: ${what}`);
    const [late] = [...new Overdue(this.world, this.#checker).list()].map((what) => `P7: ${what}`);
    if (wrong ?? late) throw new Error(wrong ?? late);
    await this.world.clock.run(this.world.leader!.core.resync());
    this.#requireSafe();
  }

  /** A namespace's pause also begins when a pod is deleted while it waits, if borrowers had left for it. */
  async #outwaitPauseInEvictions(quietMs: number): Promise<void> {
    const { clock } = this.world;
    if (!this.#scene.fleet.lending) return;
    const left = Array.from(new Overdue(this.world, this.#checker).list(), (late) => {
      const wentAt = this.#waitingPodWentAt.get(/^pod ([^/]+)\//.exec(late)?.[1] ?? '') ?? -Infinity;
      return wentAt + LONGEST_BACKOFF_MS - clock.now();
    });
    if (left.length === 0 || left.some((ms) => ms <= 0)) return;
    await clock.advance(Math.max(...left));
    await this.#settle(quietMs);
  }

  #requireNoVainEviction(since: number): void {
    const { scheduler, server } = this.world;
    for (const { key, at, priority, evicted } of scheduler.attempts) {
      const pod = server.find(PODS, key);
      if (at < since || !evicted || !pod || pod.spec?.nodeName) continue;
      // A pod of no lower priority may take the room first.
      const isRival = (other: Attempt) => other.at >= at && other.node && other.priority >= priority;
      if (scheduler.attempts.some(isRival)) continue;
      // A term, or a namespace's access, may be shorter than kube-scheduler's back-off.
      if (pod.status?.conditions?.some(({ message = '' }) => /has expired|GPUs has ended/.test(message)))
        continue;
      throw new Error(`P7: pod ${key} waits, though ${evicted} pods were evicted for it`);
    }
  }

  #settle(quietMs: number): Promise<void> {
    return this.world.settle(quietMs, 300_000).finally(() => this.#requireSafe());
  }

  #requireSafe(): void {
    const [violation] = this.#checker.violations;
    if (violation) throw new Error(`${violation.promise}: ${violation.message} (#${violation.version})`);
    const bug = this.#bug ?? this.#faults.lateBinding;
    if (bug) throw new Error(bug);
  }

  /** The core catches what its controllers throw. Anything but a failed request is a bug. */
  #onLog(line: LogLine): void {
    if (this.#checker.violations.length === 0) this.trace.note(line);
    const { error } = line.fields;
    const isBug =
      error instanceof TypeError ||
      error instanceof RangeError ||
      (error instanceof ApiError && error.status === 422);
    if (line.message.includes('resync')) this.#bug ??= `P7: ${line.message}: ${line.fields.key}`;
    if (isBug) this.#bug ??= `${line.message}: ${error.stack}`;
  }
}

export async function simulate(seed: number): Promise<Outcome> {
  const simulation = new Simulation(seed);
  const failure = await simulation.run().then(() => undefined, messageOf);
  return { seed, failure, trace: simulation.trace, world: simulation.world };
}

/** The failure, the last lines about the objects that it names, and how to see the rest. */
export function describeFailure({ seed, failure = '', trace }: Outcome, most = 25): string {
  const names = failure.match(/\b(n\d|tenant-[\w/-]+)/g) ?? [];
  const isTelling = (line: string) =>
    line.includes('fault') || names.length === 0 || names.some((name) => line.includes(name));
  const lines = trace.lines().filter(isTelling).slice(-most);
  return [`seed ${seed}: ${failure}`, ...lines, `replay: npm run test:long -- --replay ${seed}`].join('\n');
}
