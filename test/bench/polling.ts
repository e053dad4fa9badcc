// What clients that poll the reports without a pause cost the scheduler.
//
// Twenty clients in another process ask for /ledger, /metrics or /explain. Filter calls come at random moments, at
// rest and meanwhile. A block is the longest gap of a 5 ms timer in `serve`.
import { Agent } from 'node:http';
import { setTimeout as pause } from 'node:timers/promises';
import { quotaKey } from '../../src/api/keys.js';
import { GPU_CLAIMS, PODS, RESOURCE_QUOTAS } from '../../src/api/kinds.js';
import { claim, pod, quota } from '../../src/sandbox/builders.js';
import { eventually } from '../../src/sandbox/eventually.js';
import { openWorkspace } from '../../src/sandbox/workspace.js';
import { call } from '../server/client.js';
import { cannedFleet, serveCanned } from './canned-api.js';
import { atMost, count, median, quantile, ratios, spread } from './figures.js';
import { GPUS_A_NODE, nodeName, range } from './fleet.js';
import { startOurs } from './ours.js';
import type { Section } from './plan.js';
import { here, progress } from './rig.js';

const CLIENTS = 20;
const ROUTES = ['/ledger', '/metrics', '/explain'];
const TIMED = pod('timed', { gpus: 1 });
TIMED.metadata!.uid = 'timed';

/** The pauses make the calls arrive at any moment, as a scheduler's do, and not only when the last has left. */
async function filterTimes(
  url: string,
  nodes: number,
  isEnough: (calls: number) => boolean,
): Promise<number[]> {
  const agent = new Agent({ keepAlive: true });
  const body = Buffer.from(JSON.stringify({ Pod: TIMED, NodeNames: range(nodes).map(nodeName) }));
  const times: number[] = [];
  while (!isEnough(times.length)) {
    await pause(Math.random() * 20);
    const began = performance.now();
    const { text } = await call(`${url}/filter`, body, { agent });
    times.push(performance.now() - began);
    if (!text.includes('"NodeNames":["')) throw new Error(`filter did not decide: ${text.slice(0, 200)}`);
  }
  agent.destroy();
  return times;
}

export const polling: Section = async ({ nodes: sizes, waiting, rounds, calls, rest }, _rig, termination) => {
  const nodes = sizes.at(-1)!;
  const workspace = openWorkspace(termination);
  const [atRest, polled] = range(2).map((): number[][] => []);
  const blocks: number[] = [];
  let answers = '';
  try {
    const { api, put } = cannedFleet(nodes);
    put(RESOURCE_QUOTAS, quota('queue', { [quotaKey('total')]: '0' }));
    for (const index of range(waiting)) put(GPU_CLAIMS, claim(`waits-${index}`, 1, { namespace: 'queue' }));
    put(PODS, TIMED);
    const kubeconfig = workspace.write('kubeconfig', await serveCanned(api, workspace.signal));
    const ours = await startOurs(
      { plane: { ...workspace, kubeconfig } },
      [],
      ['--import', here('probe-delay.js')],
    );
    await eventually(async () => (await ours.metrics())('gpu_ledger_waiting{') === waiting, {
      what: 'every order to be told why it waits',
      timeout: 600_000,
      signal: AbortSignal.any([ours.gone, termination]),
    });
    await pause(rest);
    const urls = range(CLIENTS).map((index) => {
      const route = ROUTES[index % ROUTES.length];
      return (
        ours.url + route + (route === '/explain' ? `?class=l40s&count=${1 + (index % GPUS_A_NODE)}` : '')
      );
    });
    for (const round of range(rounds)) {
      progress(`polling, round ${round + 1}`);
      atRest.push(await filterTimes(ours.url, nodes, (made) => made >= calls));
      await ours.usage();
      const pollers = workspace.spawn('pollers', process.execPath, [here('pollers.js'), ...urls]);
      const isEnough = (made) => {
        pollers.gone.throwIfAborted();
        return made >= calls && ROUTES.every((route) => pollers.output().includes(route));
      };
      polled.push(await filterTimes(ours.url, nodes, isEnough));
      await ours.usage();
      blocks.push(Number([...ours.output().matchAll(/^delay (.*)$/gm)].at(-1)![1]));
      await pollers.stop();
      answers += pollers.output();
      // Answered after the reports that were under way.
      await call(`${ours.url}/ledger?limit=0`);
    }
  } finally {
    await workspace.close();
  }

  const title = `${CLIENTS} clients poll, with ${count(nodes)} nodes and ${count(waiting)} waiting`;
  const at = (share: number, side: number[][]) => side.map((times) => quantile(times, share));
  const both = (share) => [atRest, polled].map((side) => spread(at(share, side), ' ms')).join('; ');
  const waited = (route) =>
    median([...answers.matchAll(RegExp(`^${route} (.*)$`, 'gm'))].map(([, ms]) => +ms));
  return [
    { what: `${title}: median filter at rest; polled`, figure: both(0.5) },
    atMost(2, `${title}: ratio of those`, ratios(at(0.5, polled), at(0.5, atRest))),
    { what: `${title}: p99 of filter at rest; polled`, figure: both(0.99) },
    atMost(100, `${title}: longest block of the event loop`, blocks, ' ms'),
    {
      what: `${title}: their wait for ${ROUTES.join('; ')}`,
      figure: ROUTES.map((route) => spread([waited(route)], ' ms')).join('; '),
    },
  ];
};
