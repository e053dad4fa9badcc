// A pod that our gate pinned, and that has yet to be bound.
import { isReplaceable } from '../../policy/claim/consumers.js';
import { remedy } from '../../policy/claim/recovery.js';
import { newRejection } from '../../policy/claim/rejections.js';
import { preFilter } from '../../policy/fit/demand.js';
import type { Consumer, Pod } from '../../policy/model/consumer.js';
import { claimsOf, type Request } from '../../policy/model/request.js';
import { ON, wait } from '../../policy/model/wait.js';
import { requestHints } from '../../policy/plan/hints.js';
import { assign } from '../../policy/fit/room.js';
import { kindOf, targetOf } from '../api/targets.js';
import type { Effect } from '../commit/executor.js';
import { about } from '../commit/journal.js';
import type { Outcome } from '../commit/writer.js';
import { remove, tableOf } from '../commit/writes.js';
import type { Timers } from '../queue/queue.js';
import type { Controllers } from './context.js';
import { reject } from './rejections.js';
import { warn } from './warnings.js';

interface Pinned {
  readonly consumer: Consumer;
  readonly pod: Pod;
  readonly pin: string;
  readonly request: Request;
}

export function reconcilePinned(context: Controllers, timers: Timers, pinned: Pinned): Effect[] {
  const { cluster } = context;
  const { pod, pin, request } = pinned;
  // It is placed already, so a limit that has been lowered since is no matter.
  const demand = preFilter(cluster, { ...request, attach: undefined });
  if ('reason' in demand || pod.deleting)
    return [ON.node(pin), ...('reason' in demand ? requestHints(request, demand) : [])];
  const effects = [ON.node(pin), ...activate(context, timers, pinned)];
  const action = remedy(cluster, demand, pod, pin);
  if (typeof action === 'object') return [...effects, ...action.waitFor];
  const at =
    action === 'reject-node' ? timers.since(`refused ${pod.uid}`) + cluster.settings.refusalGrace : 0;
  return [...effects, ...(cluster.now() < at ? [{ at }] : replace(context, pinned, action))];
}

/** Filter does apply a lowered limit, and a nudge would only have the pod refused again. */
function activate(context: Controllers, timers: Timers, { pod, pin, request }: Pinned): Effect[] {
  const { cluster, activations } = context;
  if (!cluster.node(pin) || !activations.knows(pod)) return [];
  const demand = preFilter(cluster, request);
  if ('reason' in demand) return requestHints(request, demand);
  return activations.activate(timers, pod, {
    plan: { assignment: assign(demand, pin), moves: [] },
    demand,
    how: 'cordoned',
  }).effects;
}

function replace(
  context: Controllers,
  pinned: Pinned,
  action: 'delete-vmi' | 'delete-pod' | 'reject-node',
): Effect[] {
  const { cluster } = context;
  const { consumer, pod, pin, request } = pinned;
  const advice = `The pod is pinned to ${pin} and cannot start there. A pin cannot be undone: delete the pod to have it placed afresh.`;
  const advise = (): Effect[] => warn(context, consumer, pod, wait('NodeRejected', advice));
  if (consumer.kind === 'vmi' && consumer.running) return [];
  // Nothing is deleted that would not be made again.
  if (!isReplaceable(cluster, consumer)) return advise();
  const rejection = newRejection(cluster, pin, pod.unschedulable || 'Unschedulable');
  const object = action === 'delete-vmi' ? consumer : pod;
  const why = {
    'delete-vmi': `its GPUClaims must leave ${pin}`,
    'delete-pod': `${pin} no longer matches its node rules`,
    'reject-node': `${pin} refused it: ${rejection.reason}`,
  }[action];
  const then = ({ is }: Outcome): Effect[] => {
    // An attempt that timed out may be what removed it.
    const isGone = cluster.objects[tableOf(object)].get(object.key)?.uid !== object.uid;
    if (is !== 'written' && is !== 'gone' && !(is === 'changed' && isGone)) return [];
    if (action === 'reject-node') reject(context, claimsOf(request.members), request.vm, rejection);
    const reason = object.kind === 'vmi' ? 'VmiDeleted' : 'PodDeleted';
    const message = `Deleted ${object.kind}/${object.name}, which had not started: ${why}`;
    return [
      { do: 'record', decision: { ...about(object.kind, object), action: reason, message: why } },
      { do: 'warn', target: targetOf(kindOf(consumer), consumer), reason, message },
    ];
  };
  return [{ do: 'write', write: remove(tableOf(object), object), then, ifObserving: advise }];
}
