import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { GPU_CLAIMS, PODS } from '../../src/api/kinds.js';
import type { Kind } from '../../src/kube/objects.js';
import { messageOf } from '../../src/runtime/runtime.js';
import { claim, gpuClass, node, pod, resourceOf } from '../../src/sandbox/builders.js';
import { type ControlPlane, startControlPlane } from '../../src/sandbox/control-plane.js';
import { createAll } from '../../src/sandbox/create.js';
import { eventually } from '../../src/sandbox/eventually.js';
import { holds, isBorrower, isRunning } from '../checker/accounts.js';
import type { Checker } from '../checker/checker.js';
import type { Json } from '../support/api/json.js';
import { type Postgres, startPostgres } from '../support/postgres.js';
import { Dice } from '../support/random.js';
import { Churn } from './churn.js';
import { FAULTS, PATIENCE_MS, shuffledFaults } from './faults.js';
import { isEviction, observe, type Observer } from './observer.js';
import { type Rig, startRig } from './rig.js';
import {
  heldInDeletedNamespaces,
  judge,
  leftOver,
  leftWaiting,
  miscounted,
  movedIntervals,
  overBudgetStill,
  stillTerminating,
} from './verdict.js';

export interface ChaosOptions {
  /** Faults are begun for this long, and in any case until each kind has been done once. */
  readonly minutes: number;
  /** It fixes what is done and in which order. Real processes keep their own timing. */
  readonly seed: number;
  readonly say?: (line: string) => void;
}

/** The ms from the start of a fault until a new order was bound, and until a new pod was. */
export interface Gap {
  readonly order: number;
  readonly pod: number;
}

export interface Outcome {
  /** By kind of fault. */
  readonly gaps: ReadonlyMap<string, readonly Gap[]>;
  readonly steps: number;
  readonly changes: number;
  readonly bindings: number;
  /** Groups that were granted. */
  readonly groups: number;
  /** Borrowers that were bound, and those that we evicted. */
  readonly loans: number;
  readonly evictions: number;
  /** Holds that ended because their namespace was deleted. */
  readonly departures: number;
  readonly problems: readonly string[];
  /** With problems: the folder that has the replicas' logs and every change. */
  readonly evidence: string | undefined;
}

/** Writes have ceased once there has been none for this long. */
const QUIET_MS = 2000;

export const seconds = (ms: number) => `${(ms / 1000).toFixed(1)} s`;

export async function runChaos(options: ChaosOptions): Promise<Outcome> {
  const plane = await startControlPlane();
  let postgres: Postgres | undefined;
  try {
    postgres = await startPostgres();
    const rig = await startRig(plane, postgres);
    return await new Run(plane, rig, await observe(plane.api, plane.signal), options).toEnd();
  } finally {
    await plane.close();
    await postgres?.close();
  }
}

class Run {
  readonly #gaps = new Map<string, Gap[]>();
  readonly #dice: Dice;
  readonly #churn: Churn;
  #probes = 0;

  constructor(
    private readonly plane: ControlPlane,
    private readonly rig: Rig,
    private readonly observer: Observer,
    private readonly options: ChaosOptions,
  ) {
    this.#dice = new Dice(options.seed);
    this.#churn = new Churn(plane.api, observer, this.#dice.fork());
  }

  async toEnd(): Promise<Outcome> {
    const { observer, rig } = this;
    const failure = await this.#play().then(
      () => [],
      (error) => messageOf(error).split('\n'),
    );
    const problems = [
      ...observer.problems,
      ...judge(observer).violations.map(
        ({ promise, message, version }) => `${promise}: ${message} (version ${version})`,
      ),
      ...rig.replicas.flatMap(({ problems }) => problems),
      ...rig.replicas.flatMap((replica) => replica.unexpectedErrors()),
      ...failure,
    ];
    const everWere = (isOne: (object: Json) => unknown) =>
      new Set(observer.changes.flatMap(({ object }) => (isOne(object) ? object.metadata.uid : []))).size;
    return {
      gaps: this.#gaps,
      steps: this.#churn.steps,
      changes: observer.changes.length,
      bindings: everWere(({ kind, spec }) => kind === 'Pod' && spec.nodeName),
      groups: everWere(({ kind, status }) => kind === 'GPUClaimGroup' && status?.members),
      loans: everWere((object) => object.kind === 'Pod' && object.spec.nodeName && isBorrower(object)),
      evictions: everWere(isEviction),
      departures: heldInDeletedNamespaces(observer),
      problems,
      evidence: problems.length > 0 ? this.#saveEvidence() : undefined,
    };
  }

  async #play(): Promise<void> {
    const churn = this.#churn;
    await createAll(this.plane.api, gpuClass('h100'), node('probes', { [resourceOf('h100')]: 64 }));
    await churn.setUp();
    const ended = new AbortController();
    const halves = [churn.run(ended.signal), this.#doFaults(ended.signal)];
    await Promise.allSettled(halves.map((half) => half.finally(() => ended.abort())));
    await Promise.all(halves);

    await churn.mend();
    await this.#settle('with the cluster full', (checker) => [
      ...leftWaiting(checker),
      ...stillTerminating(this.observer),
    ]);
    await churn.makeRoomForAll();
    await this.#settle('with room for all', (checker) => [
      ...leftWaiting(checker),
      ...overBudgetStill(this.observer),
    ]);
    await churn.endAll();
    await this.#settle('with everything deleted', () => leftOver(this.observer));
  }

  async #doFaults(signal: AbortSignal): Promise<void> {
    const end = performance.now() + this.options.minutes * 60_000;
    for (let round = 0; ; round++) {
      for (const name of shuffledFaults(this.#dice)) {
        if (signal.aborted || (round > 0 && performance.now() > end)) return;
        await pause(this.#dice.between(1500, 4000));
        await this.#doFault(name).catch((error) => Promise.reject(new Error(`${name}: ${messageOf(error)}`)));
      }
    }
  }

  async #doFault(name: string): Promise<void> {
    const { rig } = this;
    const roles = await eventually(
      async () => {
        const ledgers = await Promise.all(rig.replicas.map((replica) => replica.ledger()));
        const [leader, follower] = [true, false].map(
          (leads) => rig.replicas[ledgers.findIndex(({ leader }) => leader === leads)],
        );
        return leader && follower && ledgers.every(({ ready }) => ready) ? { leader, follower } : false;
      },
      { what: 'one leader and one follower', timeout: PATIENCE_MS },
    );
    const [began, time] = [performance.now(), new Date().toISOString().slice(11, 23)];
    const recovered = async () => {
      const [order, pod] = await this.#probe(began);
      this.#gaps.set(name, [...(this.#gaps.get(name) ?? []), { order, pod }]);
      this.options.say?.(`${time} ${name}: order bound after ${seconds(order)}, pod after ${seconds(pod)}`);
    };
    await FAULTS[name]!({ rig, dice: this.#dice, ...roles, recovered });
  }

  /** An order and a raw pod, for a class that the churn leaves alone. Gives how long after `began` each was bound. */
  #probe(began: number): Promise<[number, number]> {
    const name = `probe-${this.#probes++}`;
    const time = async (kind: Kind, object: Json, isBound: (object: Json) => boolean) => {
      await this.plane.api.create(kind, object);
      const patience = { what: `${kind.kind} ${name} to be bound`, timeout: PATIENCE_MS };
      await eventually(() => isBound(this.observer.get(kind, `default/${name}`)), patience);
      const took = performance.now() - began;
      await this.plane.api.delete(kind, object.metadata);
      return took;
    };
    return Promise.all([
      time(GPU_CLAIMS, claim(name, 1, { className: 'h100' }), holds),
      time(PODS, pod(name, { gpus: { [resourceOf('h100')]: 1 } }), isRunning),
    ]);
  }

  /** Waits until writes have ceased, the promises at rest hold, the ledgers are right and nothing is `unmet`. */
  async #settle(stage: string, unmet: (checker: Checker) => string[]): Promise<void> {
    const { observer, rig } = this;
    const deadline = performance.now() + PATIENCE_MS;
    for (;;) {
      const seen = observer.changes.length;
      await pause(QUIET_MS);
      const isQuiet = observer.changes.length === seen;
      const isLate = performance.now() > deadline;
      if (!isQuiet && !isLate) continue;
      const checker = judge(observer);
      const earlier = checker.violations.length;
      checker.atRest();
      checker.historyAtRest(await movedIntervals(rig.postgres));
      const problems = [
        ...(isQuiet ? [] : ['writes never cease']),
        ...checker.violations.slice(earlier).map(({ promise, message }) => `${promise}: ${message}`),
        ...unmet(checker),
        ...(await miscounted(observer, checker, rig.replicas)),
      ];
      if (problems.length === 0) return this.options.say?.(`settled ${stage}`);
      if (isLate) throw new Error(problems.map((problem) => `${problem} (${stage})`).join('\n'));
    }
  }

  #saveEvidence(): string {
    const folder = mkdtempSync(join(tmpdir(), 'gpu-ledger-chaos-'));
    for (const replica of this.rig.replicas)
      writeFileSync(join(folder, `${replica.name}.log`), replica.log());
    writeFileSync(
      join(folder, 'changes.jsonl'),
      this.observer.changes.map((change) => `${JSON.stringify(change)}\n`).join(''),
    );
    return folder;
  }
}
