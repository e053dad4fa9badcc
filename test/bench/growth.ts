// Whether a call or an event costs more when there is more in the ledger. It runs in this process, with no
// API server, and counts CPU time.
//
// Two ledgers have the same nodes, one with a tenth of the claims and pods. The events are a pod that comes and
// goes, and the update of a claim and of a node.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { setImmediate as nextTurn, setTimeout as pause } from 'node:timers/promises';
import { GPU_CLAIMS, NODES, PODS } from '../../src/api/kinds.js';
import { startCore } from '../../src/core/core.js';
import { soleTerm } from '../../src/kube/term.js';
import { stopper, systemRuntime } from '../../src/runtime/process.js';
import { silentLog } from '../../src/runtime/runtime.js';
import { node, pod } from '../../src/sandbox/builders.js';
import { eventually } from '../../src/sandbox/eventually.js';
import { DEFAULT_SETTINGS } from '../../policy/model/settings.js';
import { cannedFleet } from './canned-api.js';
import { atMost, count, ratios, spread } from './figures.js';
import { CLAIMS_A_NODE, GPUS_A_NODE, heldClaim, nodeName, range } from './fleet.js';
import type { Section } from './plan.js';
import { progress } from './rig.js';

/** A core on `nodes` nodes, of which every `stride`th has its claims and pods; and more `claims`. */
export async function fleetOf(
  nodes: number,
  stride: number,
  signal: AbortSignal,
  claims: readonly object[] = [],
) {
  const { api, put } = cannedFleet(nodes, stride);
  for (const claim of claims) put(GPU_CLAIMS, claim);
  const core = startCore(api, systemRuntime(silentLog, signal), DEFAULT_SETTINGS);
  core.lead(soleTerm(signal));
  const waiting = put(PODS, pod('waiting', { gpus: 1 }));
  // Parsed, as a call's are, and anew for each: a string that has been hashed is looked up faster.
  const candidates = JSON.stringify(range(nodes).map(nodeName));
  const filter = (names: string[]) => {
    const result = core.verbs.filter(waiting, names);
    if ('error' in result || result.passed.length === 0) throw new Error('filter passed no node');
  };
  await eventually(() => filter(JSON.parse(candidates)));
  // A new leader works off its backlog in slices, which would be counted with the calls.
  await eventually(async () => (await cpuIn(() => pause(250))) < 25_000, { timeout: 120_000 });

  return {
    cluster: core.cluster,
    async filter(calls: number) {
      const lists = range(calls).map(() => JSON.parse(candidates));
      return (await cpuOf(() => lists.forEach(filter))) / calls;
    },
    /** A raw pod comes and goes, and an idle claim and its node are updated. */
    async event(calls: number) {
      const spent = await cpuOf(async () => {
        for (const turn of range(calls * 5)) {
          const index = (turn * 10) % (Math.ceil(nodes / 10) * 10);
          const visitor = put(
            PODS,
            pod(`visitor-${turn}`, { gpus: 1, spec: { nodeName: nodeName(index) } }),
            'ADDED',
          );
          put(GPU_CLAIMS, heldClaim(index, 1));
          put(NODES, node(nodeName(index), GPUS_A_NODE));
          await nextTurn();
          put(PODS, visitor, 'DELETED');
          await nextTurn();
        }
      });
      return spent / (calls * 5 * 4);
    },
  };
}

setFlagsFromString('--expose-gc');
const collect = runInNewContext('gc');

/** In microseconds. The benchmark's own garbage is collected first; the second pass ends the first's sweeping. */
export async function cpuOf(work: () => unknown): Promise<number> {
  collect();
  collect();
  return cpuIn(work);
}

async function cpuIn(work: () => unknown): Promise<number> {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return user + system;
}

export const growth: Section = async ({ nodes: sizes, calls, rounds }) => {
  const nodes = sizes.at(-1)!;
  progress(`growth, ${count(nodes)} nodes`);
  const life = stopper();
  try {
    const fleets = [await fleetOf(nodes, 10, life.signal), await fleetOf(nodes, 1, life.signal)];
    const rows = [];
    for (const [measure, what] of [
      ['filter', 'one filter decision'],
      ['event', 'one watch event'],
    ] as const) {
      const [few, many] = [[], []] as number[][];
      for (const fleet of fleets) await fleet[measure](calls);
      while (few.length < 3 * rounds) {
        few.push(await fleets[0][measure](calls));
        many.push(await fleets[1][measure](calls));
      }
      const sizes = [Math.ceil(nodes / 10), nodes].map((held) => count(held * CLAIMS_A_NODE)).join('; ');
      rows.push(
        {
          what: `CPU for ${what} with ${sizes} claims and pods`,
          figure: `${spread(few, ' µs')}; ${spread(many, ' µs')}`,
        },
        atMost(1.2, `CPU for ${what}, ten times as many to as few`, ratios(many, few)),
      );
    }
    return rows;
  } finally {
    life.abort();
  }
};
