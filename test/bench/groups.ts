// The longest block of the event loop from a group's creation until it is whole, or has its earmark.
//
// Racks have 128 nodes. A group of 64 is ordered where there is room, where each member needs a hold moved, and
// where it can only earmark.
import { FINALIZER } from '../../src/api/keys.js';
import { GPU_CLAIM_GROUPS, GPU_CLAIMS, GPU_CLASSES, NODES, PODS } from '../../src/api/kinds.js';
import * as build from '../../src/sandbox/builders.js';
import { atMost, count, type Row } from './figures.js';
import { range } from './fleet.js';
import type { Section } from './plan.js';
import { progress } from './rig.js';
import { NODES_A_CASE, type StallCase } from './stall-cases.js';
import { inTrial, type Trial } from './trial.js';

const RACK = 'example.com/rack';
const NODES_A_RACK = 128;
const REPLICAS = 64;

/** The GPUs of a member, and those of each node's idle hold and raw pod. */
const CASES = {
  'with free room': { member: 4, idle: 4, raw: 0 },
  'with room that is made by moves': { member: 8, idle: 4, raw: 0 },
  'with no room, while it earmarks': { member: 8, idle: 2, raw: 2 },
};
type Case = (typeof CASES)[keyof typeof CASES];

function fleet({ idle, raw }: Case): StallCase {
  return {
    before({ server, some }) {
      if (raw) server.patch(GPU_CLASSES, build.DEFAULT_CLASS, { spec: { reserveAfter: '1s' } });
      for (const index of some(NODES_A_CASE)) {
        const [nodeName, namespace] = [`n${index}`, `tenant-${index % 20}`];
        const labels = { [RACK]: `rack-${Math.floor(index / NODES_A_RACK)}` };
        server.patch(NODES, nodeName, { metadata: { labels } });
        server.seed(GPU_CLAIMS, {
          ...build.claim(`held-${index}`, idle, { namespace, finalizers: [FINALIZER.claim] }),
          status: { phase: 'Bound', nodeName, allocation: { count: idle } },
        });
        if (raw) server.seed(PODS, build.pod(`raw-${index}`, { namespace, gpus: raw, spec: { nodeName } }));
      }
    },
  };
}

/** A group that is granted stays, so that the next does not find the room that was made for it. */
async function longestBlock(trial: Trial, { raw }: Case, group): Promise<number> {
  const { server } = trial;
  const { metadata, spec } = group;
  await trial.ask('usage');
  server.create(GPU_CLAIM_GROUPS, group);
  await trial.until(`the group ${metadata.name}`, async () =>
    raw
      ? (await trial.ask('earmarked')).includes(metadata.name)
      : server.get(GPU_CLAIM_GROUPS, metadata).status?.readyReplicas === spec.replicas,
  );
  await trial.rest();
  const { block } = await trial.ask('usage');
  if (raw) {
    server.delete(GPU_CLAIM_GROUPS, metadata);
    await trial.rest();
  }
  return block;
}

export const groups: Section = async (plan) => {
  // Each round places two groups, and each of their members may fill a second node with the hold that it moves.
  const nodes = Math.max(plan.nodes.at(-1)!, 4 * plan.rounds);
  const replicas = Math.min(REPLICAS, Math.floor(nodes / (4 * plan.rounds)));
  const rows: Row[] = [];
  for (const [name, given] of Object.entries(CASES)) {
    progress(`groups, ${count(nodes)} nodes: ${name}`);
    await inTrial(nodes / NODES_A_CASE, plan, fleet(given), async (trial) => {
      for (const [where, topologyKey] of [['in one rack', RACK], ['anywhere']]) {
        const blocks = [];
        for (const round of range(plan.rounds)) {
          const group = build.group(`g${rows.length}-${round}`, replicas, given.member, { topologyKey });
          blocks.push(await longestBlock(trial, given, group));
        }
        const what = `The longest block: a group of ${replicas} ${where} among ${count(nodes)} nodes, ${name}`;
        rows.push(atMost(100, what, blocks, ' ms'));
      }
    });
  }
  return rows;
};
