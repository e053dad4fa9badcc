import { Counter, exponentialBuckets, Gauge, Histogram, Registry } from 'prom-client';
import type { Core } from '../../core/core.js';
import { version } from '../../runtime/package.js';
import { finish, type Steps } from '../steps.js';
import { registerHistory } from './history.js';
import { registerReclaiming } from './reclaiming.js';
import { registerState } from './state.js';

const VERBS = ['filter', 'prioritize', 'preempt', 'bind'] as const;

export interface Metrics {
  readonly registry: Registry;
  readonly observeVerb: (verb: (typeof VERBS)[number], seconds: number) => void;
  /** `run` carries out the reading of the ledger. */
  scrape(run?: (steps: Steps<void>) => Promise<void>): Promise<string>;
}

/** Every series starts at zero, or `increase` would miss its first event. */
export function createMetrics(core: Core): Metrics {
  const registry = new Registry();
  const named = (name: string, help: string, ...labelNames: string[]) => ({
    name: `gpu_ledger_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const refresh = registerState(registry, core);
  registerHistory(registry, core);
  registerReclaiming(registry, core);
  new Gauge(named('build_info', 'The version and the mode.', 'version', 'mode'))
    .labels(version, core.cluster.settings.mode)
    .set(1);

  const verbs = new Histogram({
    ...named('verb_duration_seconds', 'How long the verbs take to answer.', 'verb'),
    buckets: exponentialBuckets(0.000125, 2, 17),
  });
  const timeToBind = new Histogram({
    ...named('time_to_bind_seconds', 'From the creation of a claim or a GPU pod to its node.', 'object'),
    buckets: [1, 2, 5, 10, 30, 60, 300, 1800, 7200],
  });
  const binds = new Counter(named('binds_total', "The scheduler's binds of GPU pods, by result.", 'result'));
  const moves = new Counter(named('moves_total', 'Claims that moved to another node.'));
  const wouldRefuse = new Counter(named('would_refuse_total', 'Refusals that observe mode held back.'));
  for (const verb of VERBS) verbs.zero({ verb });
  for (const object of ['claim', 'pod']) timeToBind.zero({ object });
  for (const result of ['bound', 'refused']) binds.inc({ result }, 0);

  core.journal.subscribe(({ action, kind, waitedMs }) => {
    if (waitedMs !== undefined) timeToBind.observe({ object: kind }, Math.max(0, waitedMs) / 1000);
    if (action === 'PodBound') binds.inc({ result: 'bound' });
    else if (action === 'BindRefused') binds.inc({ result: 'refused' });
    else if (action === 'Moved') moves.inc();
    else if (action === 'WouldRefuse') wouldRefuse.inc();
  });

  return {
    registry,
    observeVerb: (verb, seconds) => verbs.observe({ verb }, seconds),
    async scrape(run) {
      if (run) await run(refresh());
      else finish(refresh());
      return registry.metrics();
    },
  };
}
