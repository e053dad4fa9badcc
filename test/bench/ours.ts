import { Agent } from 'node:http';
import { setTimeout as pause } from 'node:timers/promises';
import { pod } from '../../src/sandbox/builders.js';
import type { Child } from '../../src/sandbox/child.js';
import type { ControlPlane } from '../../src/sandbox/control-plane.js';
import { freePort } from '../../src/sandbox/ports.js';
import { BINARY, cleanEnvironment } from '../../src/sandbox/serve.js';
import { call } from '../server/client.js';
import { sum } from './figures.js';
import { here } from './rig.js';

/** Bytes, and microseconds of CPU up to the probe and from its end. */
export interface Usage {
  readonly rss: number;
  readonly heapUsed: number;
  readonly cpuUntil: number;
  readonly cpuFrom: number;
}

/** Node's flags for a process that `usageOf` can ask. */
export const WITH_PROBE = ['--expose-gc', '--import', here('probe.js')];

export async function usageOf(child: Child): Promise<Usage> {
  const last = () => [...child.output().matchAll(/^probe (.*)\n/gm)].at(-1)?.[1];
  const before = last();
  child.kill('SIGUSR2');
  await child.until('the probe', () => last() !== before);
  return JSON.parse(last()!);
}

const NO_CANDIDATES = { Pod: pod('probe', { gpus: 1 }), NodeNames: [] };

/** Waits for a filter call to be answered, asking often enough to time the wait. */
export async function untilDeciding(url: string, signal: AbortSignal): Promise<void> {
  const limit = AbortSignal.any([signal, AbortSignal.timeout(300_000)]);
  for (;;) {
    const reply = await call(`${url}/filter`, NO_CANDIDATES).catch(() => undefined);
    if (reply?.status === 200 && !JSON.parse(reply.text).Error) return;
    await pause(25, undefined, { signal: limit });
  }
}

/** Starts our built binary with the probe in it, and waits until it decides. */
export async function startOurs(
  { plane }: { plane: Pick<ControlPlane, 'kubeconfig' | 'spawn'> },
  flags: readonly string[] = [],
  nodeFlags: readonly string[] = [],
) {
  const listen = `127.0.0.1:${await freePort()}`;
  const url = `http://${listen}`;
  const serve = [BINARY, 'serve', '--kubeconfig', plane.kubeconfig, '--listen', listen, ...flags];
  const began = performance.now();
  const args = [...WITH_PROBE, ...nodeFlags, ...serve];
  const child = plane.spawn('gpu-ledger', process.execPath, args, cleanEnvironment());
  const gone = new AbortController();
  void child.exited.then(() => gone.abort());
  await untilDeciding(url, gone.signal).catch(() => {
    throw new Error(`serve did not start: ${child.output().slice(-500)}`);
  });

  return {
    ...child,
    url,
    startUpMs: performance.now() - began,
    usage: () => usageOf(child),
    /** Scrapes once, and gives a function that adds up the series that begin with a text. */
    async metrics(): Promise<(series: string) => number> {
      const lines = (await call(`${url}/metrics`)).text.split('\n');
      return (series) => {
        const family = series.split('{')[0];
        if (!lines.some((line) => line.includes(family))) throw new Error(`/metrics has no ${family}`);
        return sum(
          lines.filter((line) => line.startsWith(series)).map((line) => Number(line.split(' ').at(-1))),
        );
      };
    },
  };
}

/** Runs us until we have no more to do. The fleet's claims are new to us, and each gets its history and its record. */
export async function settle(rig: Parameters<typeof startOurs>[0], restMs: number): Promise<void> {
  if (restMs === 0) return;
  const ours = await startOurs(rig);
  for (let busyMs = Infinity; busyMs > restMs / 20;) {
    const before = await ours.usage();
    await pause(restMs);
    busyMs = ((await ours.usage()).cpuUntil - before.cpuFrom) / 1000;
  }
  await ours.stop();
}

/** Sends the same bytes to each URL in turn, and gives the round trips in milliseconds, by URL. */
export async function roundTrips(
  urls: readonly string[],
  request: object,
  calls: number,
): Promise<number[][]> {
  const agent = new Agent({ keepAlive: true });
  const body = Buffer.from(JSON.stringify(request));
  const times = urls.map((): number[] => []);
  // The calls before the first warm the compiler up.
  for (let turn = -Math.ceil(calls / 4); turn < calls; turn++)
    for (const [index, url] of urls.entries()) {
      const began = performance.now();
      const { status, text } = await call(url, body, { agent });
      if (turn >= 0) times[index].push(performance.now() - began);
      if (status !== 200 || /"Error":"[^"]|"NodeNames":\[]/.test(text))
        throw new Error(`${url} did not decide: ${text.slice(0, 200)}`);
    }
  agent.destroy();
  return times;
}
