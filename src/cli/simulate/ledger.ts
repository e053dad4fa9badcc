// A made-up fleet in the real ledger, so that `simulate` gets the answers that a cluster would.
import type { Cluster } from '../../../policy/model/cluster.js';
import type { GpuClass, Lending } from '../../../policy/model/objects.js';
import { DEFAULT_SETTINGS } from '../../../policy/model/settings.js';
import { classView } from '../../api/views/claim.js';
import { nodeView } from '../../api/views/node.js';
import { clusterOf } from '../../ledger/cluster.js';
import { Ledger } from '../../ledger/ledger.js';
import type { Fleet } from './workload.js';

/** Each class is replayed on its own nodes, so one name of each sort is enough. */
export const SIMULATED = 'simulated';
export const RESOURCE = 'simulated/gpu';
export const DOMAIN = 'simulated/domain';

export interface Setup extends Fleet {
  /** Nodes are dealt to domains in turn, so the last may have fewer. Default: one domain. */
  readonly nodesPerDomain?: number | undefined;
  readonly reserveAfter?: number | undefined;
  readonly lending?: Lending | undefined;
}

export function emptyFleet(
  { nodes, gpusPerNode, nodesPerDomain = nodes, reserveAfter, lending }: Setup,
  now: () => number,
): { ledger: Ledger; cluster: Cluster; gpuClass: GpuClass } {
  const ledger = new Ledger(now, (error) => {
    throw error;
  });
  const source = { devicePlugin: { resourceName: RESOURCE } };
  const spec = { vendor: SIMULATED, model: SIMULATED, mode: 'passthrough', source } as const;
  const gpuClass = { ...classView({ metadata: { name: SIMULATED }, spec }, 0), reserveAfter, lending };
  ledger.put('classes', SIMULATED, gpuClass);
  const status = {
    allocatable: { [RESOURCE]: String(gpusPerNode) },
    conditions: [{ type: 'Ready', status: 'True' }],
  };
  const padded = (index: number): string => String(index).padStart(5, '0');
  for (let index = 0; index < nodes; index++) {
    const [name, labels] = [`n${padded(index)}`, { [DOMAIN]: padded(Math.floor(index / nodesPerDomain)) }];
    ledger.put('nodes', name, nodeView({ metadata: { name, labels }, status }));
  }
  const cluster = clusterOf(ledger, {
    mayEvict: () => true,
    settings: DEFAULT_SETTINGS,
    now,
    knows: () => true,
    retryAt: () => undefined,
    rejections: new Map(),
  });
  return { ledger, cluster, gpuClass };
}
