// What a tenant, or a burst of node events, may do to us. `scale` multiplies nodes and objects alike.
import { FINALIZER } from '../../src/api/keys.js';
import { GPU_CLAIMS, GPU_CLASSES, NODES, PODS } from '../../src/api/kinds.js';
import { ApiError } from '../../src/kube/api.js';
import * as build from '../../src/sandbox/builders.js';
import type { Client } from '../support/api/client.js';
import type { ApiServer } from '../support/api/server.js';
import { range } from './fleet.js';

interface Stage {
  readonly server: ApiServer;
  readonly client: Client;
  /** A size of the case, times the scale. */
  some(size: number): number[];
}

export interface StallCase {
  /** What is there before gpu-ledger starts, beside the nodes. */
  before?(stage: Stage): void;
  /** Each is done at rest, and a neighbour orders and starts right after it. */
  readonly acts?: readonly ((stage: Stage) => void)[];
  /** Whether gpu-ledger is then killed and started again. */
  failover?(stage: Stage): void;
}

export const NODES_A_CASE = 200;
const namespace = 'hostile';

function holds({ server, some }: Stage, many: number, count: number) {
  for (const index of some(many)) {
    const { metadata, ...rest } = build.claim(`held-${index}`, count, { namespace: `tenant-${index % 20}` });
    const nodeName = `n${Math.floor(index / 2)}`;
    server.seed(GPU_CLAIMS, {
      ...rest,
      metadata: { ...metadata, finalizers: [FINALIZER.claim] },
      status: { phase: 'Bound', nodeName, allocation: { count } },
    });
  }
}

const cordon = (unschedulable: true | null) => (stage: Stage) => {
  for (const index of stage.some(NODES_A_CASE))
    stage.server.patch(NODES, `n${index}`, { spec: { unschedulable } });
};

const slowWebhook = ({ client }: Stage) => void client.always({ namespace, isWrite: true }, { delay: 3000 });

const unfenceable = ({ server, client }: Stage) => {
  server.create(PODS, build.pod('unfenceable', { namespace, gpus: 1 }));
  client.always(
    { name: 'unfenceable', isWrite: true },
    new ApiError(422, 'Invalid', 'annotations: Too long'),
  );
};

export const STALL_CASES: Readonly<Record<string, StallCase>> = {
  'every node cordoned, and uncordoned': {
    before: (stage) => holds(stage, 300, 4),
    acts: [cordon(true), cordon(null)],
  },
  'orders larger than any node': {
    before(stage) {
      holds(stage, 400, 2);
      for (const index of stage.some(150))
        stage.server.create(GPU_CLAIMS, build.claim(`large-${index}`, 9 + index, { namespace }));
    },
    acts: [() => undefined],
  },
  'orders of a whole node, for which no room can be made': {
    before(stage) {
      holds(stage, 400, 3);
      for (const index of stage.some(150))
        stage.server.create(GPU_CLAIMS, build.claim(`whole-${index}`, 8, { namespace }));
    },
    acts: [() => undefined],
  },
  'a long line in a class that earmarks': {
    before(stage) {
      holds(stage, 400, 3);
      stage.server.patch(GPU_CLASSES, 'l40s', { spec: { reserveAfter: '1s' } });
      for (const index of stage.some(1500))
        stage.server.create(GPU_CLAIMS, build.claim(`c${index}`, index % 10 === 0 ? 8 : 9, { namespace }));
    },
    acts: [() => undefined],
  },
  'pods that differ in their affinity, and a node relabelled': {
    before({ server, some }) {
      for (const index of some(100)) {
        const matchExpressions = [{ key: 'rack', operator: 'In', values: [`absent-${index}`] }];
        const required = { nodeSelectorTerms: [{ matchExpressions }] };
        const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: required } };
        const claims = [build.template(1)];
        server.create(PODS, build.pod(`p${index}`, { namespace, claims, gpus: 1, spec: { affinity } }));
      }
    },
    acts: [({ server }) => server.patch(NODES, 'n0', { metadata: { labels: { rack: 'other' } } })],
  },
  'orders behind a slow webhook': {
    before: slowWebhook,
    acts: [
      ({ server, some }) =>
        some(100).forEach((index) => server.create(GPU_CLAIMS, build.claim(`c${index}`, 1, { namespace }))),
    ],
  },
  'pods with 64 template claims': {
    acts: [
      ({ server, some }) => {
        const claims = range(64).map(() => build.template(1));
        for (const index of some(30))
          server.create(PODS, build.pod(`p${index}`, { namespace, claims, gpus: 64 }));
      },
    ],
  },
  'a failover, with orders and pods that wait and one that cannot be fenced': {
    before({ server, some }) {
      for (const index of some(1500)) {
        server.create(GPU_CLAIMS, build.claim(`c${index}`, 9, { namespace }));
        server.create(PODS, build.pod(`p${index}`, { namespace, gpus: 9 }));
      }
    },
    failover: unfenceable,
  },
};
