// What `status` and /ledger show a tenant.
import { timestamp } from '../../runtime/clock.js';
import type { Narrowing, RawPodRow, WaitRow } from '../report.js';
import { borrowerRows } from '../rows/borrowers.js';
import { rawPodRows } from '../rows/tenants.js';
import type { Waiter } from '../rows/waits.js';
import { collect, kept, sorted, type Steps } from '../steps.js';
import { pick, POD_FIELDS, type TenantReport } from './answers.js';
import type { Own } from './own.js';
import { told } from './reasons.js';
import { offerRow, ownBudgetRows, ownClaimRow, ownGroupRow, ownWaiters } from './rows.js';

const byName = (a: { name: string }, b: { name: string }): number =>
  Number(a.name > b.name) - Number(a.name < b.name);

export function* surveyingOwn(
  own: Own,
  { class: className, node, limit = Infinity }: Pick<Narrowing, 'class' | 'node' | 'limit'>,
): Steps<TenantReport> {
  const { namespace, cluster } = own;
  const { objects } = cluster;
  const ofClass = (name: string): boolean => (className ?? name) === name;
  const onNode = (name: string | undefined): boolean => (node ?? name) === name;
  const classes = [...objects.classes.values()].filter(({ name }) => ofClass(name)).sort(byName);
  const keepsPod = ({ resourceName, nodeName }: RawPodRow): boolean =>
    onNode(nodeName) && classes.some(({ resource }) => resource === resourceName);

  const claims = yield* kept(objects.claims.values(), (it) => ofClass(it.className) && onNode(it.node));
  const groups = yield* kept(
    objects.groups.values(),
    (it) => ofClass(it.className) && (!node || it.grant?.members.some((member) => member.node === node)),
  );
  const pods = yield* sorted([...objects.pods.values()], byName);
  const rawPods = (yield* collect(pods, (pod) => rawPodRows(cluster, pod).filter(keepsPod))).flat();
  const borrowers = (yield* collect(pods, (pod) => borrowerRows(cluster, pod).filter(keepsPod))).flat();
  const waiting = yield* kept(
    yield* ownWaiters(own),
    (it) =>
      (!className || it.classes.includes(className)) && (!node || it.claims.some((c) => onNode(c.node))),
  );
  return {
    view: 'tenant',
    namespace,
    time: timestamp(cluster.now()),
    classes: classes.map(offerRow),
    claims: yield* collect((yield* sorted(claims, byName)).slice(0, limit), ownClaimRow),
    groups: yield* collect((yield* sorted(groups, byName)).slice(0, limit), ownGroupRow),
    rawPods: rawPods.slice(0, limit).map((row) => pick(row, POD_FIELDS)),
    borrowers: borrowers.slice(0, limit).map((row) => pick(row, [...POD_FIELDS, 'stopsBy', 'overdue'])),
    budgets: ownBudgetRows(own),
    waiting: yield* collect(waiting.slice(0, limit), waitRow),
    totals: {
      claims: claims.length,
      groups: groups.length,
      rawPods: rawPods.length,
      borrowers: borrowers.length,
      waiting: waiting.length,
    },
  };
}

function waitRow(waiter: Waiter): WaitRow {
  const { namespace, object, since, queuePosition } = waiter;
  return { namespace, object, since: timestamp(since), ...told(waiter, namespace), queuePosition };
}
