// The built core in a process of its own, on the in-memory API, for the sections that time its event loop.
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { GPU_CLAIMS, GPU_CLASSES, NODES, PODS } from '../../src/api/kinds.js';
import { type Clock, systemClock } from '../../src/runtime/clock.js';
import { packagePath } from '../../src/runtime/package.js';
import { stopper } from '../../src/runtime/process.js';
import * as build from '../../src/sandbox/builders.js';
import type { Json } from '../support/api/json.js';
import { ApiServer } from '../support/api/server.js';
import { median } from './figures.js';
import { range } from './fleet.js';
import type { Plan } from './plan.js';
import { serveApi } from './served-api.js';
import { NODES_A_CASE, type StallCase } from './stall-cases.js';

const PATIENCE_MS = 600_000;
const NEIGHBOUR = 'neighbour';
/** A delayed request must not keep the benchmark from ending. */
const clock: Clock = {
  ...systemClock,
  after(ms, run) {
    const timer = setTimeout(run, ms).unref();
    return () => clearTimeout(timer);
  },
};

export class Trial {
  readonly server = new ApiServer(clock);
  readonly client = this.server.client('gpu-ledger');
  readonly #life = stopper();
  readonly #folder = mkdtempSync(join(tmpdir(), 'gpu-ledger-stalls-'));
  #child: ChildProcess | undefined;
  #orders = 0;

  constructor(
    private readonly scale: number,
    private readonly plan: Plan,
  ) {
    this.server.seed(GPU_CLASSES, build.gpuClass());
    this.server.seed(GPU_CLASSES, build.gpuClass('h100'));
    for (const index of this.some(NODES_A_CASE)) this.server.seed(NODES, build.node(`n${index}`, 8));
    // For a neighbour that must be bound while every other node is cordoned.
    this.server.seed(NODES, build.node('spare', { [build.resourceOf('h100')]: 8 }));
  }

  readonly some = (size: number) => range(Math.ceil(size * this.scale));

  async start(): Promise<void> {
    const kubeconfig = join(this.#folder, 'kubeconfig');
    if (!this.#child) writeFileSync(kubeconfig, await serveApi(this.client, this.#life.signal));
    this.#child?.kill('SIGKILL');
    this.#child = fork(packagePath('test/bench/stalls-leader.js'), [kubeconfig], { execArgv: [] });
    await once(this.#child, 'message');
    await this.until('gpu-ledger to decide', () => this.ask('deciding'));
  }

  stop(): void {
    this.#child?.kill('SIGKILL');
    this.#life.abort();
    rmSync(this.#folder, { recursive: true });
  }

  async ask(...question: unknown[]): Promise<Json> {
    this.#child!.send(question);
    return (await once(this.#child!, 'message'))[0][0];
  }

  /** Until gpu-ledger has used under a tenth of a core for a while, or for `longestMs`. */
  async rest(longestMs = PATIENCE_MS): Promise<void> {
    const deadline = performance.now() + longestMs;
    const ms = Math.max(100, this.plan.rest / 5);
    for (let before = -Infinity, now = await this.ask('cpu'); now - before > Math.max(20, ms / 10);) {
      if (performance.now() > deadline) return;
      await pause(ms);
      [before, now] = [now, await this.ask('cpu')];
    }
  }

  /** The ms from an order until a pod that names it is bound, and the CPU that gpu-ledger used meanwhile. */
  async neighbour(): Promise<{ ms: number; cpu: number }> {
    const { server } = this;
    const isClosed = server.get(NODES, 'n0').spec?.unschedulable;
    const [name, className] = [`order-${this.#orders++}`, isClosed ? 'h100' : 'l40s'];
    const [began, cpu, ref] = [performance.now(), await this.ask('cpu'), { namespace: NEIGHBOUR, name }];
    server.create(GPU_CLAIMS, build.claim(name, 1, { namespace: NEIGHBOUR, className }));
    const node = await this.until(name, () => server.get(GPU_CLAIMS, ref).status?.nodeName);
    const gpus = { [build.resourceOf(className)]: 1 };
    const pod = server.create(PODS, build.pod(name, { namespace: NEIGHBOUR, claims: [name], gpus }));
    await this.until(`${name} to start`, async () => {
      const [passed] = await this.ask('filter', pod, [node]);
      return passed && !(await this.ask('bind', { ...ref, uid: pod.metadata!.uid, node }));
    });
    const ms = performance.now() - began;
    server.delete(PODS, ref, { gracePeriodSeconds: 0 });
    server.delete(GPU_CLAIMS, ref);
    await this.until(`${name} to go`, () => !server.find(GPU_CLAIMS, ref));
    return { ms, cpu: (await this.ask('cpu')) - cpu };
  }

  async neighbours(): Promise<{ ms: number[]; cpu: number }> {
    const all = [];
    while (all.length < 3 * this.plan.rounds) all.push(await this.neighbour());
    return { ms: all.map(({ ms }) => ms), cpu: median(all.map(({ cpu }) => cpu)) };
  }

  /** It looks often, as the wait is what is measured. */
  async until(what: string, condition: () => unknown): Promise<Json> {
    for (const deadline = performance.now() + PATIENCE_MS; performance.now() < deadline; await pause(2)) {
      const result = await condition();
      if (result) return result;
    }
    throw new Error(`waited in vain for ${what}`);
  }
}

export async function inTrial<R>(
  scale: number,
  plan: Plan,
  { before }: StallCase,
  run: (trial: Trial) => Promise<R>,
) {
  const trial = new Trial(scale, plan);
  try {
    before?.(trial);
    await trial.start();
    await trial.rest();
    return await run(trial);
  } finally {
    trial.stop();
  }
}
