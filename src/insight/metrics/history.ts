import { Gauge, type Registry } from 'prom-client';
import type { Core } from '../../core/core.js';

type Term = NonNullable<Core['history']['term']>;

/** Only the leader knows these; a follower gives 0. */
export function registerHistory(registry: Registry, { history, clock }: Core): void {
  const age = (since: number | undefined): number => (since === undefined ? 0 : (clock.now() - since) / 1000);
  const gauge = (name: string, help: string, read: (term: Term) => number): Gauge =>
    new Gauge({
      name: `gpu_ledger_history_${name}`,
      help,
      registers: [registry],
      collect() {
        this.set(history.term ? read(history.term) : 0);
      },
    });
  gauge('kept', '1 if the leader has a place for the usage history.', ({ recorder }) =>
    Number(recorder.isKept),
  );
  gauge('intervals', 'Intervals that are stored in the cluster.', ({ recorder }) =>
    [...(recorder.pages?.summaries.values() ?? [])].reduce((sum, { size }) => sum + size, 0),
  );
  gauge('backlog_intervals', 'Intervals that wait to be stored.', ({ recorder }) => recorder.backlog.size);
  gauge('backlog_seconds', 'How long the oldest of those has waited.', ({ recorder }) =>
    age(recorder.backlog.since),
  );
  gauge(
    'move_failing_seconds',
    'How long moving intervals to PostgreSQL, or expiring them, has failed.',
    (term) => age(term.housekeeping.failingSince),
  );
  gauge('namespaces_over_limit', 'Namespaces that have made too many intervals today.', ({ recorder }) =>
    recorder.limit.namespacesOver(),
  );
}
