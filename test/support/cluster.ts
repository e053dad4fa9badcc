import type { Cluster } from '../../policy/model/cluster.js';
import { DEFAULT_SETTINGS } from '../../policy/model/settings.js';
import { clusterOf } from '../../src/ledger/cluster.js';
import { Ledger } from '../../src/ledger/ledger.js';

/** A ledger that no watch feeds, and the policy's view of it. A bug in it throws. */
export function emptyCluster(surroundings: Partial<Cluster> = {}) {
  const { now = () => 0 } = surroundings;
  const ledger = new Ledger(now, (error) => {
    throw error;
  });
  const cluster = clusterOf(ledger, {
    settings: DEFAULT_SETTINGS,
    knows: () => true,
    mayEvict: () => true,
    retryAt: () => undefined,
    rejections: new Map(),
    ...surroundings,
    now,
  });
  return { ledger, cluster };
}
