// Builds the report from the ledger. Every list is sorted, so that equal states give equal reports.
import { serves } from '../../policy/fit/eligibility.js';
import { type Claim, heldOn } from '../../policy/model/objects.js';
import { unstartableOf } from '../api/claim-status.js';
import type { Core } from '../core/core.js';
import type { Decision } from '../commit/journal.js';
import type { Ledger } from '../ledger/ledger.js';
import { timestamp } from '../runtime/clock.js';
import type { DecisionRow, Narrowing, RawPodRow, Report, WaitRow } from './report.js';
import { classRow } from './rows/classes.js';
import { flagsOf, gpuNodeNames, nodeRow, resourcesOn } from './rows/nodes.js';
import { noticesOf } from './rows/notices.js';
import { budgetRows, claimRow, holdingsOf, rawPodRows } from './rows/tenants.js';
import { type Waiter, waiters } from './rows/waits.js';

const order = (a: string, b: string): number => Number(a > b) - Number(a < b);
const byName = <T extends { namespace: string; name: string }>(a: T, b: T): number =>
  order(a.namespace, b.namespace) || order(a.name, b.name);

/** Rows are made only for what `limit` keeps: the event loop that builds this also answers the scheduler. */
export function survey(core: Core, narrowing: Narrowing = {}): Report {
  const { ledger, cluster, journal } = core;
  const { limit = Infinity, offset = 0 } = narrowing;
  const now = cluster.now();
  const keeps = filtersOf(ledger, narrowing);
  const cut = <T>(rows: readonly T[]): T[] => rows.slice(0, limit);

  const claims = [...ledger.objects.claims.values()].filter(keeps.claim).sort(byName);
  const rawPods = rawPodRows(cluster).filter(keeps.rawPod).sort(byName);
  const waiting = waiters(cluster).filter(keeps.waiter);
  const unstartable = claims.filter(unstartableOf);
  const tenants = [...holdingsOf(claims, rawPods, budgeted(ledger, narrowing))].sort(([a], [b]) =>
    order(a, b),
  );

  const gpuNodes = gpuNodeNames(ledger);
  const flags = new Map(gpuNodes.map((name) => [name, flagsOf(ledger, name, now)]));
  const used = narrowing.namespace && new Set([...claims.map(heldOn), ...rawPods.map((pod) => pod.nodeName)]);
  const nodes = gpuNodes
    .filter((name) => keeps.node(name) && (!used || used.has(name)))
    .filter((name) => !narrowing.flagged || flags.get(name)?.length)
    .sort();

  return {
    leader: core.leading(),
    ready: core.ready(),
    mode: cluster.settings.mode,
    time: timestamp(now),
    notices: noticesOf(core, flags),
    classes: [...ledger.objects.classes.values()]
      .filter(({ name }) => matches(narrowing.class, name))
      .sort(byName)
      .map((gpuClass) => classRow(cluster, gpuClass)),
    nodes: cut(nodes.slice(offset)).map((name) =>
      nodeRow(ledger, cluster, name, resourcesOn(ledger, name).filter(keeps.resource)),
    ),
    claims: cut(claims).map(claimRow),
    rawPods: cut(rawPods),
    tenants: cut(tenants).map(([namespace, holdings]) => ({
      namespace,
      ...holdings,
      budgets: budgetRows(cluster, namespace),
    })),
    waiting: cut(waiting).map(waitRow),
    unstartable: cut(unstartable).map(claimRow),
    decisions: cut(journal.recent().filter(keeps.decision)).map(decisionRow),
    totals: {
      nodes: nodes.length,
      claims: claims.length,
      rawPods: rawPods.length,
      tenants: tenants.length,
      waiting: waiting.length,
      unstartable: unstartable.length,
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

function waitRow({ namespace, object, since, reason, message }: Waiter): WaitRow {
  return { namespace, object, since: timestamp(since), reason, message };
}

function decisionRow({ time, action, kind, namespace, name, node, message }: Decision): DecisionRow {
  return { time: timestamp(time), action, namespace, object: `${kind}/${name}`, nodeName: node, message };
}
