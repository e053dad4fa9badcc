import type { Pod } from '../../../policy/model/consumer.js';
import type { Core } from '../../core/core.js';
import { hasStatus } from '../../kube/api.js';
import type { NodeFlag, Notice } from '../report.js';
import { some } from '../text/layout.js';

/** What is wrong with the whole fleet, whatever part of it is being looked at. */
export function noticesOf(
  core: Core,
  flags: ReadonlyMap<string, readonly NodeFlag[]>,
  overdue: readonly Pod[],
): Notice[] {
  const { ledger, freshness, cluster, watches } = core;
  const notices: Notice[] = [];
  const note = (
    severity: Notice['severity'],
    names: readonly string[],
    say: (list: string) => string,
  ): void => {
    if (names.length > 0) notices.push({ severity, message: say(some(names.toSorted(), 3)) });
  };
  const flagged = (flag: NodeFlag): string[] =>
    [...flags].filter(([, own]) => own.includes(flag)).map(([name]) => name);
  const lost = [...ledger.objects.claims.values()].filter(({ phase }) => phase === 'Lost');
  const isForbidden = (kind: string): boolean =>
    kind === watches.groups.kind.kind && hasStatus(watches.groups.informer.lastError, 403);
  note(
    'warning',
    freshness.awaited.filter(isForbidden),
    (kind) => `No permission to read ${kind}s, so groups and earmarks are not shown.`,
  );
  note(
    'warning',
    freshness.awaited.filter((kind) => !isForbidden(kind)),
    (list) => `Still reading ${list}; the figures are incomplete.`,
  );
  note('fault', freshness.stale, (list) => `Cannot watch ${list}; the figures are old and GPU pods wait.`);
  const failing = ledger.outage.isMassFailure ? [...ledger.outage.failing()] : [];
  const states = new Set(
    failing.map((name) =>
      ledger.objects.nodes.get(name)?.ready ? 'no longer offer their GPUs' : 'are NotReady',
    ),
  );
  note(
    'fault',
    failing,
    (list) => `Mass failure: ${list} ${[...states].sort().join(' or ')}. No hold is moved or Lost.`,
  );
  note('fault', flagged('Overbooked'), (list) => `More GPUs are given out than there are on ${list}.`);
  note(
    'fault',
    lost.map(({ key }) => key),
    (list) => `Lost, and waiting for a node: ${list}.`,
  );
  note(
    'fault',
    overdue.map(({ key }) => key),
    (list) => `Past their grace, and still on borrowed GPUs: ${list}.`,
  );
  note('warning', flagged('FailedCard'), (list) => `A card has failed on ${list}.`);
  if (cluster.settings.mode === 'observe')
    notices.push({ severity: 'warning', message: 'Observe mode: holds are not enforced.' });
  return notices;
}
