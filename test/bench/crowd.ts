// What pods without GPUs on the GPU nodes cost us, as the ledger counts the requests of each.
//
// Two processes hold the fleet of scale.ts. One also has the pods without GPUs, which request CPU and memory, fifty
// of them alike.
import { setTimeout as pause } from 'node:timers/promises';
import { PODS } from '../../src/api/kinds.js';
import { pod } from '../../src/sandbox/builders.js';
import { openWorkspace, type Workspace } from '../../src/sandbox/workspace.js';
import { cannedFleet, serveCanned } from './canned-api.js';
import { atMost, count, median, ratios, spread } from './figures.js';
import { nodeName, otherPod, range } from './fleet.js';
import { roundTrips, startOurs } from './ours.js';
import type { Section } from './plan.js';
import { progress } from './rig.js';

const TIMED = pod('timed', { gpus: 1, cpu: '4', memory: '16Gi' });
TIMED.metadata!.uid = 'timed';

async function clusterWith(workspace: Workspace, nodes: number, otherPods: number) {
  const { api, put } = cannedFleet(nodes);
  for (const index of range(otherPods)) put(PODS, otherPod(index, nodes));
  put(PODS, TIMED);
  const kubeconfig = workspace.write(`kubeconfig-${otherPods}`, await serveCanned(api, workspace.signal));
  return { plane: { ...workspace, kubeconfig } };
}

export const crowd: Section = async ({ nodes: sizes, otherPods, rounds, calls, rest }, _rig, termination) => {
  const nodes = sizes.at(-1)!;
  const workspace = openWorkspace(termination);
  const [resident, heap, filter, cpu] = range(4).map((): number[][] => [[], []]);
  try {
    const clusters = [await clusterWith(workspace, nodes, 0), await clusterWith(workspace, nodes, otherPods)];
    const request = { Pod: TIMED, NodeNames: range(nodes).map(nodeName) };
    for (const round of range(rounds)) {
      progress(`crowd, round ${round + 1}`);
      const running = [];
      for (const [side, cluster] of clusters.entries()) {
        const ours = await startOurs(cluster);
        await pause(rest);
        const { rss, heapUsed } = await ours.usage();
        resident[side].push(rss / 1e6);
        heap[side].push(heapUsed / 1e6);
        running.push(ours);
      }
      const urls = running.map(({ url }) => `${url}/filter`);
      const usages = () => Promise.all(running.map((ours) => ours.usage()));
      const before = await usages();
      for (const [side, times] of (await roundTrips(urls, request, calls)).entries())
        filter[side].push(median(times));
      for (const [side, { cpuUntil }] of (await usages()).entries())
        cpu[side].push(cpuUntil - before[side].cpuFrom);
      await Promise.all(running.map((ours) => ours.stop()));
    }
  } finally {
    await workspace.close();
  }

  const pods = `${count(otherPods)} pods without GPUs`;
  const both = (what: string, sides: number[][], unit: string) => ({
    what: `${what} without; with ${pods}`,
    figure: sides.map((samples) => spread(samples, unit)).join('; '),
  });
  const title = `Filter of ${count(nodes)} nodes`;
  return [
    both('Resident memory', resident, ' MB'),
    atMost(1.25, `Resident memory with ${pods}, to without`, ratios(resident[1], resident[0])),
    both('Live heap', heap, ' MB'),
    both(title, filter, ' ms'),
    atMost(1.2, `${title} with ${pods}, to without`, ratios(filter[1], filter[0])),
    atMost(1.2, 'The same in CPU time', ratios(cpu[1], cpu[0])),
  ];
};
