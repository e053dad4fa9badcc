// Pods that are no consumer's: one that we refused is activated when it fits, and one with our gate is let through.
import { earmarkOf } from '../../policy/fit/earmarked.js';
import { isWaiting, type Pod } from '../../policy/model/objects.js';
import { ON } from '../../policy/model/wait.js';
import { podRequest, rawRequest } from '../../policy/plan/requests.js';
import { SCHEDULING_GATE } from '../api/keys.js';
import type { Effect } from '../commit/executor.js';
import { patchWholePod } from '../commit/writes.js';
import type { Timers } from '../queue/queue.js';
import type { Controllers } from './context.js';
import { attempt } from './place.js';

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
  if (!activations.knows(pod) && !earmarkOf(cluster, rawRequest(pod))) return [];
  if (asked.is === 'unaccounted') {
    // Its class is gone, and with it our objection.
    activations.forget(pod.uid);
    return [{ do: 'nudge', pod }];
  }
  const request = rawRequest(pod, (node) => activations.stateOf(pod).feasible?.has(node) === true);
  const { effects, fits } = attempt(
    context,
    timers,
    request,
    activations.stateOf(pod).feasible !== undefined,
  );
  // A refusal that is not for room, as by a budget, also ends when the class goes.
  const classes = Object.keys(pod.units).flatMap((resource) =>
    cluster.objects.classes.by('resource', resource),
  );
  return [
    ...effects,
    ...classes.map(({ name }) => ON.class(name)),
    ...(fits ? activations.activate(timers, pod, fits).effects : []),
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
