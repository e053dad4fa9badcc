// Whether a call or an event costs more when there is more in the ledger. It runs in this process, with no
// API server, and counts CPU time.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { GPU_CLAIMS, GPU_CLASSES, NODES, PODS } from '../../src/api/kinds.js';
import { startCore } from '../../src/core/core.js';
import { ApiError, type KubeApi, type WatchEvent } from '../../src/kube/api.js';
import type { Kind } from '../../src/kube/objects.js';
import { soleTerm } from '../../src/kube/term.js';
import { stopper, systemRuntime } from '../../src/runtime/process.js';
import { silentLog } from '../../src/runtime/runtime.js';
import { gpuClass, node, pod } from '../../src/sandbox/builders.js';
import { eventually } from '../../src/sandbox/eventually.js';
import { DEFAULT_SETTINGS } from '../../policy/model/settings.js';
import { type Json, mergePatch } from '../support/api/json.js';
import { atMost, count, ratios, spread } from './figures.js';
import { CLAIMS_A_NODE, GPUS_A_NODE, heldClaim, nodeName, range, runningPod } from './fleet.js';
import type { Section } from './plan.js';
import { progress } from './rig.js';

/** Serves lists and watch events from memory, with none of an API server's work to blur the timing. */
function cannedApi() {
  const kinds = new Map<string, Map<string, Json>>();
  const watchers = new Map<string, (event: WatchEvent<Json>) => void>();
  let version = 0;
  const objectsOf = ({ plural }: Kind) => kinds.get(plural) ?? kinds.set(plural, new Map()).get(plural)!;

  function put(kind: Kind, { metadata, ...rest }: Json, type: WatchEvent<Json>['type'] = 'MODIFIED') {
    const stamp = { uid: `uid-${metadata.name}`, creationTimestamp: '2020-01-01T00:00:00Z' };
    const object = { ...rest, metadata: { ...stamp, ...metadata, resourceVersion: `${++version}` } };
    if (type === 'DELETED') objectsOf(kind).delete(metadata.name);
    else objectsOf(kind).set(metadata.name, object);
    watchers.get(kind.plural)?.({ type, object });
    return object;
  }

  const api: Partial<KubeApi> = {
    async list(kind) {
      if (kind.apiVersion !== 'v1' && !kind.plural.startsWith('gpu'))
        throw new ApiError(404, '', 'not served');
      return { items: [...objectsOf(kind).values()], resourceVersion: `${version}` };
    },
    watch(kind, { signal, onOpen }, onEvent) {
      watchers.set(kind.plural, onEvent);
      onOpen?.();
      return new Promise((resolve) => signal.addEventListener('abort', () => resolve()));
    },
    create: async (_kind, object) => object,
    patch: async (kind, { name }, patch) => put(kind, mergePatch(objectsOf(kind).get(name), patch)),
  };
  return { api: api as KubeApi, put };
}

/** A core on `nodes` nodes, of which every `stride`th has its claims and pods. */
async function fleetOf(nodes: number, stride: number, signal: AbortSignal) {
  const { api, put } = cannedApi();
  put(GPU_CLASSES, gpuClass());
  for (const index of range(nodes)) {
    put(NODES, node(nodeName(index), GPUS_A_NODE));
    for (const slot of range(index % stride === 0 ? CLAIMS_A_NODE : 0)) {
      const running = put(PODS, runningPod(index, slot));
      put(GPU_CLAIMS, heldClaim(index, slot, running.metadata.annotations && running));
    }
  }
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

  return {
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
async function cpuOf(work: () => unknown): Promise<number> {
  collect();
  collect();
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
