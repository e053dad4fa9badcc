// Pods bound a second, and our CPU for each. Pods are queued, a scheduler is started, and the rate is taken over its
// binds, less the first fifth. The scheduler scores every node, and its client's rate limit is lifted.
//
// We, the floor and no extender take turns, and each round begins with another. A raw pod asks for one GPU. A VM is
// a VMI with one standing claim and a launcher pod. CPU is counted from before the pods are created, so unlike the
// rate it includes watching them and attaching their claims.
import { startFloor, startReplicas } from './chart-path.js';
import { atLeast, atMost, count, ratios, type Row, spread, sum } from './figures.js';
import { CLAIMS_A_NODE, range } from './fleet.js';
import { settle } from './ours.js';
import type { Plan, Section } from './plan.js';
import { race, type Result, type Workload } from './race.js';
import { progress, type Rig } from './rig.js';

const CONTENDERS = Object.entries({
  'no extender': undefined,
  'the floor': startFloor,
  'gpu-ledger': startReplicas,
});

/** The size for which the targets are set. */
const TARGET_NODES = 1000;

const ofVerb = ({ metric }: Result, part: 'sum' | 'count', verb: string) =>
  metric!(`gpu_ledger_verb_duration_seconds_${part}{verb="${verb}"`);

async function compare(rig: Rig, plan: Plan, workload: Workload): Promise<{ rows: Row[]; ours: Result[] }> {
  // A scheduling cycle costs in proportion to the nodes, so a large fleet needs fewer pods for as long a run.
  const size = Math.min(plan.pods, rig.nodes * (CLAIMS_A_NODE - 1), Math.ceil(1_000_000 / rig.nodes));
  const title = `${workload}, ${count(rig.nodes)} nodes`;
  const results = CONTENDERS.map((): Result[] => []);
  for (const round of range(rig.nodes > TARGET_NODES ? Math.min(plan.rounds, 2) : plan.rounds))
    for (const turn of range(CONTENDERS.length)) {
      // Each round begins with another contender.
      const index = (round + turn) % CONTENDERS.length;
      const [name, start] = CONTENDERS[index];
      const result = await race(rig, workload, start, size, plan.bursts);
      progress(`${title}, round ${round + 1}, ${name}: ${spread([result.perSecond])} a second`);
      results[index].push(result);
    }

  const [none, floor, ours] = results;
  const rates = (side: Result[]) => side.map(({ perSecond }) => perSecond);
  const cpu = (side: Result[], process = 0) => side.map(({ cpuMs }) => cpuMs[process]);
  const meanMs = (verb) => ours.map((one) => (1000 * ofVerb(one, 'sum', verb)) / ofVerb(one, 'count', verb));
  const each = (what: string, sides: number[][], unit = ''): Row => ({
    what: `${title}: ${what}`,
    figure: sides.map((samples) => spread(samples, unit)).join('; '),
  });
  const judged = (row: Row): Row => (rig.nodes === TARGET_NODES ? row : { ...row, target: undefined });
  const firsts = (side: Result[]) => side.map(({ first }) => first) as Result[];
  const [coldFloor, cold] = [firsts(floor), firsts(ours)];
  const both = ours.map(({ cpuMs }) => sum(cpuMs));
  const connections = [floor, ours].map((side) => side.map((one) => one.connections));
  const rows = [
    each(`bound a second with ${CONTENDERS.map(([name]) => name).join('; ')}`, results.map(rates)),
    each(
      'the floor; ours, to no extender',
      [floor, ours].map((side) => ratios(rates(side), rates(none))),
      '×',
    ),
    judged(atLeast(0.9, `${title}: ours to the floor`, ratios(rates(ours), rates(floor)))),
    each('CPU a pod of the floor; the leader; the follower', [cpu(floor), cpu(ours), cpu(ours, 1)], ' ms'),
    judged(atMost(1.5, `${title}: the leader's CPU to the floor's`, ratios(cpu(ours), cpu(floor)))),
    each("both replicas' CPU to the floor's", [ratios(both, cpu(floor))], '×'),
    each(
      "in the first burst, our rate; CPU to the floor's",
      [ratios(rates(cold), rates(coldFloor)), ratios(cpu(cold), cpu(coldFloor))],
      '×',
    ),
    each(`new connections for ${count(size)} pods to the floor; to us`, connections),
    each('our mean filter; mean bind', [meanMs('filter'), meanMs('bind')], ' ms'),
  ];
  return { rows, ours };
}

export const throughput: Section = async (plan, startRig) => {
  const rig = await startRig();
  const results = [];
  for (const nodes of plan.nodes) {
    await rig.growTo(nodes);
    await settle(rig, plan.rest);
    for (const workload of ['Raw pods', 'VMs'] as const) results.push(await compare(rig, plan, workload));
  }
  const ours = results.flatMap((result) => result.ours);
  const binds = sum(ours.map((one) => ofVerb(one, 'count', 'bind')));
  const refused = sum(ours.map(({ metric }) => metric('gpu_ledger_binds_total{result="refused"')));
  return [
    ...results.flatMap(({ rows }) => rows),
    atMost(0.1, `Refused binds: ${refused} of ${count(binds)}`, [(100 * refused) / binds], '%'),
  ];
};
