// Builds the report from the ledger. Every list is sorted, so that equal states give equal reports.
import { serves } from '../../policy/fit/eligibility.js';
import type { Earmark } from '../../policy/model/earmark.js';
import type { Group } from '../../policy/model/group.js';
import { type Claim, grantedOn } from '../../policy/model/objects.js';
import { unstartableOf } from '../api/claim-status.js';
import type { Core } from '../core/core.js';
import type { Decision } from '../commit/journal.js';
import type { Ledger } from '../ledger/ledger.js';
import { timestamp } from '../runtime/clock.js';
import type { DecisionRow, Narrowing, RawPodRow, Report, WaitRow } from './report.js';
import { borrowerRows, overdueBorrowers } from './rows/borrowers.js';
import { datedClassRows } from './rows/classes.js';
import { earmarkRow } from './rows/earmarks.js';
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
  const { limit = Infinity, offset = 0 } = narrowing;
  const now = cluster.now();
  const standing = { leader: core.leading(), ready: core.ready() };
  const keeps = filtersOf(ledger, narrowing);
  const rows = <T, R>(items: readonly T[], row: (item: T) => R): Steps<R[]> =>
    collect(items.slice(0, limit), row);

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
  const used =
    narrowing.namespace &&
    new Set([...claims.map(grantedOn), ...[...rawPods, ...borrowers].map((pod) => pod.nodeName)]);
  const isShown = (name: string): unknown =>
    keeps.node(name) && (!used || used.has(name)) && (!narrowing.flagged || flags.get(name)?.length);
  const nodes = yield* sorted(yield* kept(gpuNodes, isShown), order);
  const classes = [...objects.classes.values()].filter(({ name }) => matches(narrowing.class, name));

  return {
    ...standing,
    mode: cluster.settings.mode,
    time: timestamp(now),
    notices: noticesOf(core, flags, yield* overdueBorrowers(cluster)),
    classes: yield* datedClassRows(cluster, classes.sort(byName)),
    nodes: yield* rows(nodes.slice(offset), (name) =>
      nodeRow(ledger, cluster, name, resourcesOn(ledger, name).filter(keeps.resource)),
    ),
    claims: yield* rows(claims, claimRow),
    groups: yield* rows(groups, groupRow),
    earmarks: yield* rows(earmarks, (earmark) => earmarkRow(cluster, earmark)),
    rawPods: rawPods.slice(0, limit),
    borrowers: borrowers.slice(0, limit),
    tenants: yield* rows(tenants, ([namespace, held]) => ({
      namespace,
      ...held,
      budgets: budgetRows(cluster, namespace),
    })),
    waiting: yield* rows(waiting, waitRow),
    unstartable: yield* rows(unstartable, claimRow),
    decisions: yield* rows(journal.recent().filter(keeps.decision), decisionRow),
    totals: {
      nodes: nodes.length,
      claims: claims.length,
      rawPods: rawPods.length,
      tenants: tenants.length,
      waiting: waiting.length,
      unstartable: unstartable.length,
      groups: groups.length,
      earmarks: earmarks.length,
      borrowers: borrowers.length,
    },
  };
}

function matches(wanted: string | undefined, actual: string | undefined): boolean {
  return wanted === undefined || wanted === actual;
}

interface Filters {
  readonly node: (name: string) => boolean;
  readonly resource: (name: string) => boolean;
  readonly claim: (claim: Claim) => boolean;
  readonly group: (group: Group) => boolean;
  readonly earmark: (earmark: Earmark) => boolean;
  readonly rawPod: (pod: RawPodRow) => boolean;
  readonly waiter: (waiter: Waiter) => boolean;
  readonly decision: (decision: Decision) => boolean;
}

function filtersOf({ objects }: Ledger, { node, class: className, namespace }: Narrowing): Filters {
  const gpuClass = className === undefined ? undefined : objects.classes.get(className);
  const resource = (name: string): boolean => className === undefined || name === gpuClass?.resource;
  const onNode = (name: string | undefined): boolean => {
    const view = className === undefined ? undefined : objects.nodes.get(name ?? '');
    return (
      matches(node, name) && (className === undefined || Boolean(view && gpuClass && serves(view, gpuClass)))
    );
  };
  return {
    node: onNode,
    resource,
    claim: (claim) =>
      matches(namespace, claim.namespace) && matches(className, claim.className) && matches(node, claim.node),
    group: (group) =>
      matches(namespace, group.namespace) &&
      matches(className, group.className) &&
      (node === undefined || Boolean(group.grant?.members.some((member) => member.node === node))),
    earmark: (earmark) =>
      matches(namespace, earmark.holder.namespace) &&
      matches(className, earmark.className) &&
      (node === undefined || earmark.nodes.has(node)),
    rawPod: (pod) => matches(namespace, pod.namespace) && resource(pod.resourceName) && onNode(pod.nodeName),
    waiter: (waiter) =>
      matches(namespace, waiter.namespace) &&
      (className === undefined || waiter.classes.includes(className)) &&
      (node === undefined || waiter.claims.some((claim) => claim.node === node)),
    decision: (decision) => matches(namespace, decision.namespace) && onNode(decision.node),
  };
}

/** A namespace with a budget is a tenant even while it has no GPUs. */
function budgeted({ objects }: Ledger, { node, namespace }: Narrowing): string[] {
  if (node !== undefined) return [];
  return [...objects.quotas.values(), ...objects.tenants.values()]
    .filter(({ scope, limits }) => matches(namespace, scope) && Object.keys(limits).length > 0)
    .map(({ scope }) => scope);
}

function waitRow({ namespace, object, since, reason, message, queuePosition }: Waiter): WaitRow {
  return { namespace, object, since: timestamp(since), reason, message, queuePosition };
}

function decisionRow({ time, action, kind, namespace, name, node, message }: Decision): DecisionRow {
  return { time: timestamp(time), action, namespace, object: `${kind}/${name}`, nodeName: node, message };
}
