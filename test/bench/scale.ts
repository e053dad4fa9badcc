// The largest fleet with its pods running. They stay, so this section comes last.
//
// Each node runs two pods on claims and two raw pods. The same request, naming every node, goes to us and to the
// null extender in turn over kept-alive connections. Start-up lasts until the first filter call is decided. Memory
// is the resident size after start-up and a rest, with no forced collection.
import { setTimeout as pause } from 'node:timers/promises';
import { GPU_CLAIMS, NODES, PODS } from '../../src/api/kinds.js';
import { listAll } from '../../src/kube/api.js';
import type { Kind } from '../../src/kube/objects.js';
import { atMost, count, median, quantile, ratios, type Row, spread } from './figures.js';
import { claimName, CLAIMS_A_NODE, heldClaim, nodeName, range, runningPod } from './fleet.js';
import { roundTrips, settle, startOurs } from './ours.js';
import type { Plan, Section } from './plan.js';
import { inParallel, progress, type Rig } from './rig.js';

async function startPods({ plane: { api }, nodes }: Rig): Promise<void> {
  progress(`starting ${count(nodes * CLAIMS_A_NODE)} GPU pods`);
  await inParallel(range(nodes), async (node) => {
    for (const slot of range(CLAIMS_A_NODE)) {
      const pod = await api.create(PODS, runningPod(node, slot));
      if (!pod.metadata?.annotations) continue;
      const { status } = heldClaim(node, slot, pod);
      await api.patch(
        GPU_CLAIMS,
        { namespace: 'default', name: claimName(node, slot) },
        { status },
        'status',
      );
    }
  });
}

async function latency(rig: Rig, plan: Plan): Promise<Row[]> {
  progress('timing the verbs');
  const [ours, nothing] = [await startOurs(rig), await rig.startNullExtender()];
  const NodeNames = range(rig.nodes).map(nodeName);
  const preference = { matchExpressions: [{ key: 'fast-network', operator: 'Exists' }] };
  const affinity = {
    nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference }] },
  };
  const pods = {
    'a raw pod': await rig.createPod('timed-raw'),
    'a VM': await rig.createVm('timed-vm', claimName(rig.nodes - 1, 1)),
    'a raw pod with preferences': await rig.createPod('timed-choosy', { spec: { affinity } }),
  };
  const both = (verb, request) =>
    roundTrips([`${ours.url}/${verb}`, `${nothing.url}/${verb}`], request, plan.calls);

  const rows: Row[] = [];
  for (const [who, Pod] of Object.entries(pods)) {
    const rounds: number[][][] = [];
    while (rounds.length < plan.rounds) rounds.push(await both('filter', { Pod, Nodes: null, NodeNames }));
    const at = (share, side) => rounds.map((sides) => quantile(sides[side], share));
    const title = `Filter of ${count(rig.nodes)} nodes for ${who}`;
    rows.push(
      {
        what: `${title}: ours; null extender`,
        figure: `${spread(at(0.5, 0), ' ms')}; ${spread(at(0.5, 1), ' ms')}`,
      },
      atMost(1.5, `${title}: ratio of medians`, ratios(at(0.5, 0), at(0.5, 1))),
      atMost(3, `${title}: ratio of p99`, ratios(at(0.99, 0), at(0.99, 1))),
    );
  }

  // kube-scheduler offers the victims of a tenth of the nodes.
  const victims = await inParallel(range(Math.ceil(rig.nodes / 10)), async (node) => {
    const { metadata } = await rig.plane.api.get(PODS, { name: '', ...runningPod(node, 1).metadata });
    return [nodeName(node), { Pods: [{ UID: metadata!.uid }], NumPDBViolations: 0 }];
  });
  const Pod = pods['a raw pod with preferences'];
  for (const [verb, what, request] of [
    ['prioritize', `Prioritize of ${count(rig.nodes)}`, { Pod, NodeNames }],
    [
      'preempt',
      `Preempt of ${count(victims.length)}`,
      { Pod, NodeNameToMetaVictims: Object.fromEntries(victims) },
    ],
  ]) {
    const figure = (await both(verb, request)).map((times) => spread([median(times)], ' ms')).join('; ');
    rows.push({ what: `${what} nodes: ours; null extender`, figure });
  }
  await rig.remove(Object.values(pods));
  await rig.untilIdle([claimName(rig.nodes - 1, 1)]);
  await Promise.all([ours.stop(), nothing.stop()]);
  return rows;
}

async function startAndRest(rig: Rig, plan: Plan): Promise<{ seconds: number; megabytes: number }> {
  const ours = await startOurs(rig);
  await pause(plan.rest);
  const { rss } = await ours.usage();
  await ours.stop();
  return { seconds: ours.startUpMs / 1000, megabytes: rss / 1e6 };
}

export const scale: Section = async (plan, startRig) => {
  const rig = await startRig();
  await rig.growTo(plan.nodes.at(-1)!);
  await startPods(rig);
  await settle(rig, plan.rest);
  const rows = await latency(rig, plan);

  const [downloads, startUps, alone] = range(3).map((): number[] => []);
  for (const round of range(plan.rounds)) {
    progress(`start-up and memory, round ${round + 1}`);
    const began = performance.now();
    await Promise.all([NODES, PODS, GPU_CLAIMS].map((kind) => listAll(rig.plane.api, kind as Kind)));
    downloads.push((performance.now() - began) / 1000);
    const { seconds, megabytes } = await startAndRest(rig, plan);
    startUps.push(seconds);
    alone.push(megabytes);
  }

  const held = count(rig.nodes * CLAIMS_A_NODE);
  return [
    ...rows,
    atMost(
      300,
      `Resident memory with ${count(rig.nodes)} nodes, ${held} claims and as many GPU pods`,
      alone,
      ' MB',
    ),
    {
      what: 'Start-up at that size; downloading and parsing the lists',
      figure: `${spread(startUps, ' s')}; ${spread(downloads, ' s')}`,
    },
    atMost(2, 'Start-up to that download', ratios(startUps, downloads)),
  ];
};
