// Whether a tenant's order would be granted. It is told yes or no and the reason that its claim would get, and
// nothing of the nodes.
import type { Cluster } from '../../../policy/model/cluster.js';
import { isAboutRoom, type Wait } from '../../../policy/model/wait.js';
import { groupOrderRequest, scheduleGroup } from '../../../policy/plan/group.js';
import { orderRequest } from '../../../policy/plan/requests.js';
import { explaining } from '../explain/explain.js';
import { type Explanation, type Question, QuestionError } from '../explain/explanation.js';
import { judge } from '../judge.js';
import { step, type Steps } from '../steps.js';
import { pick } from './answers.js';
import { type Finding, says, waits } from './objects.js';
import type { Own } from './own.js';

type Order = Extract<Question, { kind: 'order' }>;

export function* aboutOwnOrder(own: Own, order: Order): Steps<Finding & { object: string }> {
  const { namespace, whole, cluster } = own;
  const judged = whole ?? cluster;
  const full = (yield* explaining(judged, order)) as Explanation;
  const facts = pick(full, ['object', 'from', 'until', 'replicas', 'earliestStart']);
  const refusal = yield* step(() => refusalOf(judged, order));
  if (!refusal) return { ...says('Fits', 'It would be granted.'), ...facts };
  if (!whole && isAboutRoom(refusal.reason)) return { ...byClassStatus(own, order), ...facts };
  const finding = waits(namespace, refusal);
  const sooner = facts.earliestStart ? [`Order it with startsAt: ${facts.earliestStart}.`] : [];
  return { ...finding, ...facts, advice: [...sooner, ...finding.advice] };
}

function refusalOf(cluster: Cluster, { namespace, className, count, dates, shape }: Order): Wait | undefined {
  const request = orderRequest(namespace, className, count, undefined, dates);
  const result = shape ? scheduleGroup(cluster, groupOrderRequest(request, shape)) : judge(cluster, request);
  return result.plan ? undefined : result.wait;
}

/** With no nodes to look at, the class's two figures decide, where they can. They are of GPUs that are free for good. */
function byClassStatus({ cluster, namespace }: Own, { className, count, dates = {}, shape }: Order): Finding {
  const { free, maxFreePerNode: most } = cluster.objects.classes.get(className)?.status ?? {};
  if (free === undefined || most === undefined)
    throw new QuestionError(404, `GPUClass ${className} has no status yet; ask an operator to run doctor`);
  const total = count * (shape?.replicas ?? 1);
  const figures = `GPUClass ${className} has ${free} free, and at most ${most} on one node.`;
  if (total <= most || (count === 1 && total <= free && shape?.topologyKey === undefined))
    return says('Fits', `${figures} A limit that is set outside this namespace may still refuse it.`);
  if ((count > most || total > free) && (dates.startsAt ?? dates.duration) === undefined)
    return waits(namespace, { reason: 'Capacity', message: figures });
  throw new QuestionError(400, `${figures} That does not say whether this order fits; ask with --url`);
}
