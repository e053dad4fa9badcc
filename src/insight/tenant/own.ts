// A tenant's answers are made from a ledger of their own, into which only the classes and one namespace's
// objects are ever put. It has no nodes, earmarks, reservations or journal, so no row can be made from them.
import { mayLend } from '../../../policy/lending/rules.js';
import type { Cluster } from '../../../policy/model/cluster.js';
import type { Settings } from '../../../policy/model/settings.js';
import type { Views } from '../../ledger/catalog.js';
import { clusterOf } from '../../ledger/cluster.js';
import { Ledger } from '../../ledger/ledger.js';
import { each, type Steps } from '../steps.js';
import type { EventRow } from './answers.js';

export interface Own {
  readonly namespace: string;
  /** Has only what the namespace may be shown. */
  readonly cluster: Cluster;
  /** On a server, the whole cluster. It is asked only whether something fits, and for the policy's reason. */
  readonly whole?: Cluster;
  /** Oldest first. Only a command has them, which reads them with the tenant's own rights. */
  readonly events: readonly (EventRow & { readonly uid: string })[];
  /** The kinds that the caller may not read. */
  readonly unread: readonly string[];
}

export function emptyLedger(
  settings: Settings,
  now: () => number,
  mayEvict: boolean,
): { ledger: Ledger; cluster: Cluster } {
  const ledger = new Ledger(now, (error) => {
    throw error;
  });
  const cluster = clusterOf(ledger, {
    settings,
    now,
    knows: () => true,
    mayEvict: () => mayEvict,
    retryAt: () => undefined,
    rejections: new Map(),
  });
  ledger.setCountsLoans(mayLend(cluster));
  return { ledger, cluster };
}

const NAMESPACED = ['claims', 'groups', 'vmis', 'vms', 'pods', 'quotas'] as const;

/** Copies a namespace's part out of a server's ledger. */
export function* ownPartOf(whole: Cluster, namespace: string): Steps<Own> {
  const { objects, settings } = whole;
  const { ledger, cluster } = emptyLedger(settings, () => whole.now(), whole.mayEvict());
  yield* each(objects.classes.values(), (gpuClass) => ledger.put('classes', gpuClass.key, gpuClass));
  for (const table of NAMESPACED) {
    yield* each<Views[typeof table]>(objects[table].values(), (object) => {
      if (object.namespace === namespace) ledger.put(table, object.key, object);
    });
  }
  // Its own budget as a Cozystack tenant, and none of those above it.
  for (const [index, budget] of objects.tenants.by('scope', namespace).entries())
    ledger.put('tenants', String(index), budget);
  return { namespace, cluster, whole, events: [], unread: [] };
}
