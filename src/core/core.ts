// The product without its listeners: a ledger kept true by watches, and a writer for each term that it leads.
import type { Verbs } from '../../policy/verbs.js';
import type { Pod as PodObject } from '../api/objects.js';
import { type Audit, startAudit } from './audit.js';
import { Freshness } from './freshness.js';
import { Journal } from './journal.js';
import type { KubeApi } from '../kube/api.js';
import { during, type Term } from '../kube/term.js';
import { type Leader, takeOffice } from './leadership.js';
import { Ledger } from '../ledger/ledger.js';
import type { Facts } from '../placement/facts.js';
import { stopper } from '../runtime/process.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Settings } from '../../policy/settings.js';
import { verbsOf } from './verbs.js';
import { startWatches, type Watches } from './watches.js';

export interface Core {
  readonly ledger: Ledger;
  /** For asking the policy a question without changing anything. */
  readonly facts: Facts;
  readonly watches: Watches;
  readonly freshness: Freshness;
  readonly journal: Journal;
  readonly audit: Audit;
  readonly verbs: Verbs<PodObject>;
  /** Whether the ledger has been filled. A replica is ready without leading. */
  ready(): boolean;
  /** The kinds that have yet to be read. */
  waitingFor(): readonly string[];
  /** Catches up, fences, and then decides until the term ends. Without it, nothing is ever written. */
  lead(term: Term): void;
  /** Whether a term has begun and its fence is done. */
  leading(): boolean;
  /** Whether it leads, and its watches can be trusted. */
  deciding(): boolean;
  /** Resolves when the binds under way have their answers. */
  drain(): Promise<void>;
}

export function startCore(api: KubeApi, runtime: Runtime, settings: Settings): Core {
  const { clock, log } = runtime;
  const ledger = new Ledger(() => clock.now());
  const watches = startWatches(api, runtime, ledger, () => freshness.update());
  const freshness = new Freshness(watches, runtime, settings.staleAfter);
  const facts: Facts = {
    ledger,
    settings,
    clock,
    tenantsKnown: () => freshness.tenantsKnown,
    rejections: new Map(),
  };
  const journal = new Journal(() => clock.now());
  let office: { readonly term: Term; readonly leader: Leader } | undefined;
  void freshness
    .until(() => freshness.awaited.length === 0, runtime.signal)
    .then(() => ledger.outage.recallPast());

  const lead = async (term: Term): Promise<void> => {
    const signal = whileBoth(term.signal, runtime.signal);
    try {
      // What a follower has watched may lag behind its predecessor's last writes.
      await freshness.catchUp(signal);
      await freshness.until(() => freshness.isTrusted, signal);
      signal.throwIfAborted();
      const leader = await takeOffice({
        facts,
        watches,
        journal,
        api: during(term, api),
        runtime: { ...runtime, signal },
      });
      office = { term, leader };
      signal.addEventListener(
        'abort',
        freshness.subscribe(() => leader.setTrusted(freshness.isTrusted)),
      );
      log.info('deciding', { mode: settings.mode });
      leader.setTrusted(freshness.isTrusted);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  };

  const leading = (): boolean => office?.term.isValid() === true && !runtime.signal.aborted;
  const decider = (): Leader | undefined => (leading() && freshness.isTrusted ? office?.leader : undefined);
  const whyNot = (): string => {
    if (freshness.awaited.length > 0) return `gpu-ledger has yet to read ${freshness.awaited.join(', ')}`;
    if (freshness.stale.length > 0)
      return `gpu-ledger cannot watch ${freshness.stale.join(', ')}, and decides nothing until it can`;
    return 'gpu-ledger has no leader yet';
  };

  return {
    ledger,
    facts,
    watches,
    freshness,
    journal,
    audit: startAudit(ledger, runtime),
    verbs: verbsOf({ ledger, api, settings, decider, whyNot }),
    ready: () => freshness.awaited.length === 0,
    waitingFor: () => freshness.awaited,
    lead: (term) => void lead(term),
    leading,
    deciding: () => decider() !== undefined,
    drain: () => office?.leader.binder.drain() ?? Promise.resolve(),
  };
}

function whileBoth(...signals: AbortSignal[]): AbortSignal {
  const controller = stopper();
  // With a listener's `signal` option, Node.js would keep the whole core alive until one of them aborts.
  const end = (): void => {
    for (const signal of signals) signal.removeEventListener('abort', end);
    controller.abort();
  };
  for (const signal of signals) signal.addEventListener('abort', end);
  if (signals.some((signal) => signal.aborted)) end();
  return controller.signal;
}
