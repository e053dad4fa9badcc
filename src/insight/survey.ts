// Builds the report from the ledger. Every list is sorted, so that equal states give equal reports.
import { isGranted } from '../../policy/model/claim.js';
import { isGpu } from '../../policy/model/cluster.js';
import type { Budget } from '../../policy/model/objects.js';
import { unstartableOf } from '../api/claim-status.js';
import type { Core } from '../core/core.js';
import type { Decision } from '../commit/journal.js';
import type { Ledger } from '../ledger/ledger.js';
import { timestamp } from '../runtime/clock.js';
import type { DecisionRow, Narrowing, Paged, Report, WaitRow } from './report.js';
import { borrowerRows, overdueBorrowers } from './rows/borrowers.js';
import { datedClassRows } from './rows/classes.js';
import { earmarkRow } from './rows/earmarks.js';
import { filtersOf, matches, searchFor } from './rows/filters.js';
import { groupRow } from './rows/groups.js';
import { flagsOf, gpuNodeNames, nodeRow, resourcesOn } from './rows/nodes.js';
import { noticesOf } from './rows/notices.js';
import { budgetRows, claimRow, holdingsOf, rawPodRows } from './rows/tenants.js';
import { type Waiter, waiters } from './rows/waits.js';
import { collect, finish, kept, sorted, type Steps } from './steps.js';

const order = (a: string, b: string): number => Number(a > b) - Number(a < b);
const byName = <T extends { namespace: string; name: string }>(a: T, b: T): number =>
  order(a.namespace, b.namespace) || order(a.name, b.name);

export function survey(core: Core, narrowing: Narrowing = {}): Report {
  return finish(surveying(core, narrowing));
}

/** The ledger may change between steps, so two rows may be moments apart. Only those within `limit` are made. */
export function* surveying(core: Core, narrowing: Narrowing): Steps<Report> {
  const { ledger, cluster, journal } = core;
  const { objects } = ledger;
  const { limit = Infinity, offset, offsets } = narrowing;
  const now = cluster.now();
  const standing = { leader: core.leading(), ready: core.ready() };
  const keeps = filtersOf(ledger, narrowing);
  const finds = searchFor(narrowing.search);
  const totals = {} as Record<Paged | 'nodes', number>;
  function* page<T, R>(
    list: Paged | 'nodes',
    items: readonly T[],
    isFound: (item: T) => boolean,
    row: (item: T) => R,
  ): Steps<R[]> {
    const found = narrowing.search ? yield* kept(items, isFound) : items;
    const first = (list === 'nodes' ? offset : offsets?.[list]) ?? 0;
    totals[list] = found.length;
    return yield* collect(found.slice(first, first + limit), row);
  }

  const claims = yield* sorted(yield* kept(objects.claims.values(), keeps.claim), byName);
  const groups = yield* sorted(yield* kept(objects.groups.values(), keeps.group), byName);
  const earmarks = yield* sorted(yield* kept(cluster.earmarks(), keeps.earmark), (a, b) =>
    byName(a.holder, b.holder),
  );
  const ofPods = yield* collect(objects.pods.values(), (pod) =>
    rawPodRows(cluster, pod).filter(keeps.rawPod),
  );
  const rawPods = yield* sorted(ofPods.flat(), byName);
  const loans = yield* collect(objects.pods.values(), (pod) =>
    pod.borrows ? borrowerRows(cluster, pod).filter(keeps.rawPod) : undefined,
  );
  const borrowers = yield* sorted(loans.flat(), byName);
  const waiting = yield* kept(yield* waiters(cluster), keeps.waiter);
  const unstartable = yield* kept(claims, unstartableOf);
  const holdings = yield* holdingsOf(claims, rawPods, borrowers, budgeted(ledger, narrowing));
  const tenants = yield* sorted([...holdings], ([a], [b]) => order(a, b));

  const gpuNodes = yield* gpuNodeNames(ledger);
  const flags = new Map(yield* collect(gpuNodes, (name) => [name, flagsOf(ledger, name, now)] as const));
  const claimed = new Set(yield* collect(claims, (claim) => (isGranted(claim) ? claim.node : undefined)));
  const earmarked = new Set(earmarks.flatMap((earmark) => [...earmark.nodes.keys()]));
  const running = new Set(yield* collect([...rawPods, ...borrowers], (pod) => pod.nodeName));
  // The node of a claim that is shown is shown too, even if it no longer serves the class.
  const isShown = (name: string): boolean =>
    claimed.has(name) ||
    (keeps.node(name) && (!narrowing.namespace || running.has(name) || earmarked.has(name)));
  // Nothing is left of a deleted node but its Lost claims, so it is listed only for whoever asks for it.
  const asked =
    narrowing.node === undefined
      ? gpuNodes
      : [narrowing.node].filter((name) => flags.has(name) || claimed.has(name));
  const isFlagged = (name: string): boolean => (flags.get(name) ?? flagsOf(ledger, name, now)).length > 0;
  const nodes = yield* sorted(
    yield* kept(asked, (name) => isShown(name) && (!narrowing.flagged || isFlagged(name))),
    order,
  );
  const classes = [...objects.classes.values()].filter(({ name }) => matches(narrowing.class, name));

  return {
    ...standing,
    mode: cluster.settings.mode,
    time: timestamp(now),
    notices: noticesOf(core, flags, yield* overdueBorrowers(cluster)),
    classes: yield* datedClassRows(cluster, classes.sort(byName)),
    nodes: yield* page('nodes', nodes, finds.node, (name) => ({
      ...nodeRow(ledger, cluster, name, resourcesOn(ledger, name).filter(keeps.resource)),
      earmarked: earmarked.has(name) || undefined,
    })),
    claims: yield* page('claims', claims, finds.claim, claimRow),
    groups: yield* page('groups', groups, finds.group, groupRow),
    earmarks: yield* page('earmarks', earmarks, finds.earmark, (earmark) => earmarkRow(cluster, earmark)),
    rawPods: yield* page('rawPods', rawPods, finds.rawPod, (row) => row),
    borrowers: yield* page('borrowers', borrowers, finds.rawPod, (row) => row),
    tenants: yield* page(
      'tenants',
      tenants,
      ([namespace]) => finds.tenant(namespace),
      ([namespace, held]) => ({
        namespace,
        ...held,
        budgets: budgetRows(cluster, namespace),
      }),
    ),
    waiting: yield* page('waiting', waiting, finds.waiter, waitRow),
    unstartable: yield* page('unstartable', unstartable, finds.claim, claimRow),
    decisions: yield* page('decisions', journal.recent().filter(keeps.decision), finds.decision, decisionRow),
    totals,
  };
}

/** A namespace with a budget is a tenant even while it has no GPUs. */
function budgeted(ledger: Ledger, { node, namespace }: Narrowing): string[] {
  if (node !== undefined) return [];
  const limitsGpus = ({ limits, rawLimits, unreadable }: Budget): boolean =>
    Object.keys(limits).length + unreadable.length > 0 ||
    Object.keys(rawLimits).some((key) => isGpu(ledger, key));
  return [...ledger.objects.quotas.values(), ...ledger.objects.tenants.values()]
    .filter((budget) => matches(namespace, budget.scope) && limitsGpus(budget))
    .map(({ scope }) => scope);
}

function waitRow({
  namespace,
  object,
  standsFor = [],
  since,
  reason,
  message,
  queuePosition,
}: Waiter): WaitRow {
  const names = standsFor.filter(({ isTemplate }) => !isTemplate).map(({ name }) => name);
  const claims = names.length > 0 ? names : undefined;
  return { namespace, object, claims, since: timestamp(since), reason, message, queuePosition };
}

function decisionRow({
  time,
  action,
  kind,
  namespace,
  name,
  node,
  fromNode,
  message,
}: Decision): DecisionRow {
  const nodes = { nodeName: node, fromNodeName: fromNode };
  return { time: timestamp(time), action, namespace, object: `${kind}/${name}`, ...nodes, message };
}
