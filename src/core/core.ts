// The product without its listeners: a ledger kept true by watches, and a writer for each term that it leads.
import { mayLend } from '../../policy/lending/rules.js';
import type { Rejection } from '../../policy/model/claim.js';
import type { Cluster } from '../../policy/model/cluster.js';
import type { Settings } from '../../policy/model/settings.js';
import type { Verbs } from '../../policy/model/verbs.js';
import type { Pod as PodObject } from '../api/objects.js';
import { Backoffs } from '../commit/backoffs.js';
import { Journal } from '../commit/journal.js';
import type { KubeApi } from '../kube/api.js';
import { during, type Term } from '../kube/term.js';
import { clusterOf } from '../ledger/cluster.js';
import { Ledger } from '../ledger/ledger.js';
import type { Clock } from '../runtime/clock.js';
import { whileBoth } from '../runtime/process.js';
import type { Runtime } from '../runtime/runtime.js';
import { verbsOf } from '../scheduler/verbs.js';
import type { Database } from '../usage/history/database.js';
import { type Audit, startAudit } from './audit.js';
import { followEarmarks } from './earmarks.js';
import { Freshness } from './freshness.js';
import { History } from './history.js';
import { type Leader, startLeader } from './leader.js';
import { startWatches, type Watches } from './watches.js';

export interface Core {
  readonly ledger: Ledger;
  /** For asking the policy a question without changing anything. */
  readonly cluster: Cluster;
  readonly clock: Clock;
  readonly watches: Watches;
  readonly freshness: Freshness;
  readonly journal: Journal;
  readonly history: Readonly<Pick<History, 'term' | 'source'>>;
  readonly audit: Readonly<Audit>;
  readonly verbs: Verbs<PodObject>;
  /** Whether the ledger has been filled. A replica is ready without leading. */
  ready(): boolean;
  /** The kinds that have yet to be read. */
  waitingFor(): readonly string[];
  /** Catches up, fences, and then decides until the term ends. Without it, nothing is ever written. */
  lead(term: Term): void;
  /** Tells it whether the API server lets it stop a claim's consumer. Until then, it takes it that it may not. */
  setMayEvict(allowed: boolean): void;
  /** Whether a term has begun and its fence is done. */
  leading(): boolean;
  /** Whether it leads, and its watches can be trusted. */
  deciding(): boolean;
  /** Reconciles every key now, as the leader does every few minutes. */
  resync(): Promise<void>;
  /** Resolves when the binds under way have their answers. */
  drain(): Promise<void>;
}

export function startCore(api: KubeApi, runtime: Runtime, settings: Settings, database?: Database): Core {
  const { clock, log } = runtime;
  const now = (): number => clock.now();
  const ledger = new Ledger(now, (error) => log.error('the ledger met a bug', { error }));
  const watches = startWatches(api, runtime, ledger, () => freshness.update());
  const freshness = new Freshness(watches, runtime, settings.staleAfter);
  const [journal, backoffs] = [new Journal(now), new Backoffs(runtime)];
  const rejections = new Map<string, readonly Rejection[]>();
  let mayEvict: boolean | undefined;
  const history = new History({ api, clock, database });
  const cluster = clusterOf(ledger, {
    recording: () => history.term?.recording,
    settings,
    now,
    rejections,
    mayEvict: () => mayEvict === true,
    knows: (kind) => freshness.knows(kind),
    retryAt: (uid) => backoffs.retryAt('place', uid),
  });
  ledger.setCountsLoans(settings.mode === 'enforce');
  let current: { readonly term: Term; readonly leader: Leader } | undefined;
  const audit = startAudit(ledger, runtime, (reservation) => current?.leader.owns(reservation) ?? false);
  const replica = {
    cluster,
    ledger,
    watches,
    journal,
    backoffs,
    history,
    rejections,
    knowsPermissions: () => mayEvict !== undefined,
    onMissedEvent: () => audit.missedEvents++,
  };
  const ready = (): boolean => freshness.awaited.length === 0;
  const refreshEarmarks = followEarmarks(ledger, cluster, runtime);
  void freshness.until(ready, runtime.signal).then(() => {
    ledger.outage.recallPast(now());
    refreshEarmarks();
  });

  const lead = async (term: Term): Promise<void> => {
    const signal = whileBoth(term.signal, runtime.signal);
    try {
      // What a follower has watched may lag behind its predecessor's last writes.
      await freshness.catchUp(signal);
      await freshness.until(() => freshness.isTrusted, signal);
      signal.throwIfAborted();
      refreshEarmarks();
      const leader = await startLeader(replica, during(term, api), { ...runtime, signal });
      current = { term, leader };
      const unsubscribe = freshness.subscribe(() => leader.setTrusted(freshness.isTrusted));
      signal.addEventListener('abort', unsubscribe);
      log.info('deciding', { mode: settings.mode });
      leader.setTrusted(freshness.isTrusted);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  };

  const leading = (): boolean => current?.term.isValid() === true && !runtime.signal.aborted;
  const decider = (): Leader | undefined => (leading() && freshness.isTrusted ? current?.leader : undefined);
  const whyNot = (): string => {
    if (!ready()) return `gpu-ledger has yet to read ${freshness.awaited.join(', ')}`;
    if (freshness.stale.length > 0)
      return `gpu-ledger cannot watch ${freshness.stale.join(', ')}, and decides nothing until it can`;
    return 'gpu-ledger has no leader yet';
  };

  return {
    ledger,
    cluster,
    clock,
    watches,
    freshness,
    journal,
    history,
    audit,
    verbs: verbsOf(cluster, api, () => decider()?.verbs, whyNot),
    ready,
    waitingFor: () => freshness.awaited,
    lead: (term) => void lead(term),
    setMayEvict(allowed) {
      if (allowed === mayEvict) return;
      mayEvict = allowed;
      ledger.setCountsLoans(mayLend(cluster));
      current?.leader.onPermissions();
    },
    leading,
    deciding: () => decider() !== undefined,
    resync: async () => decider()?.resync.run(),
    drain: async () => current?.leader.verbs.drain(),
  };
}
