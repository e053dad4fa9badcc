// Pods that are no consumer's: one that we refused is activated when it fits, and one with our gate is let through.
import { earmarkOf } from '../../policy/fit/earmarked.js';
import { lendsAnything } from '../../policy/lending/rules.js';
import { isWaiting, type Pod } from '../../policy/model/consumer.js';
import { ON } from '../../policy/model/wait.js';
import { podRequest, rawRequest, recallRequest } from '../../policy/plan/requests.js';
import { SCHEDULING_GATE } from '../api/keys.js';
import type { Effect } from '../commit/executor.js';
import { patchWholePod } from '../commit/writes.js';
import type { Timers } from '../queue/queue.js';
import type { Controllers } from './context.js';
import { attempt, recallElsewhere } from './place.js';

export function reconcileRawPod(context: Controllers, timers: Timers, pod: Pod): Effect[] {
  const { cluster, activations } = context;
  if (!isWaiting(pod)) return [];
  const asked = podRequest(cluster, pod);
  if (
    asked.is === 'refused' ||
    (asked.is === 'request' && (asked.request.attach ?? asked.unseen) !== undefined)
  )
    return [];
  if (pod.gated) return ungate(pod);
  if (asked.is === 'unaccounted') {
    if (!activations.knows(pod)) return [];
    // Its class is gone, and with it our objection.
    activations.forget(pod.uid);
    return [{ do: 'nudge', pod }];
  }
  // A refusal that is not for room, as by a budget, also ends when the class goes.
  const hints = [...cluster.objects.classes.values()].map(({ name }) => ON.class(name));
  const isRefused = pod.unschedulable !== undefined && !pod.borrows;
  // kube-scheduler does not ask us about a node that borrowers have filled.
  const mayRecall = isRefused && lendsAnything(cluster);
  if (activations.knows(pod) || mayRecall || earmarkOf(cluster, rawRequest(pod)))
    return [...hints, ...place(context, timers, pod, mayRecall)];
  return isRefused ? hints : [];
}

function place(context: Controllers, timers: Timers, pod: Pod, mayRecall: boolean): Effect[] {
  const { cluster, activations, recalls } = context;
  const { feasible } = activations.stateOf(pod);
  const request = (mayRecall ? recallRequest : rawRequest)(pod, (node) => feasible?.has(node) === true);
  const { effects, fits, reclaim } = attempt(context, timers, request, feasible !== undefined);
  if (!fits) return [...effects, ...(reclaim && mayRecall ? recalls.begin(request, reclaim) : [])];
  const { assignment } = fits.plan;
  const activated = activations.activate(timers, pod, fits).effects;
  const isActivated = activated.some((effect) => 'do' in effect) || cluster.reservationOf(pod) !== undefined;
  return [
    ...effects,
    ...activated,
    ...recalls.fits(assignment, activated),
    ...(mayRecall ? [ON.node(assignment.node)] : []),
    ...(mayRecall && !isActivated ? recallElsewhere(context, timers, request).effects : []),
  ];
}

/** Removes our gate, with no pin. */
export function ungate(pod: Pod): Effect[] {
  const write = patchWholePod(pod, ({ spec }) => {
    const others = spec?.schedulingGates?.filter((gate) => gate.name !== SCHEDULING_GATE) ?? [];
    return { spec: { schedulingGates: others.length > 0 ? others : null } };
  });
  return [{ do: 'write', write }];
}
