// What could change the answer of `schedule`: each thing that pre-filter and the filters read. Event
// handlers also raise `room` when a hold becomes free to move.
import { rejectionsOfRequest } from '../claim/rejections.js';
import type { Demand } from '../fit/demand.js';
import { isDated } from '../model/calendar.js';
import type { Request } from '../model/request.js';
import { isEmpty } from '../model/units.js';
import { type Hint, HOST, LOANS, ON, type Wait } from '../model/wait.js';
import { scopesAbove } from '../quota/budgets.js';

/** For a request that pre-filter has refused, or might. */
export function requestHints({ namespace, members }: Request, refusal?: Wait): Hint[] {
  return [
    ...members.map(({ className }) => ON.class(className)),
    ...[namespace, ...scopesAbove(namespace)].map(ON.namespace),
    ...(refusal?.retryOn ?? []),
  ];
}

export function volumeHints({ cluster, request: { namespace, constraints } }: Demand): Hint[] {
  return (constraints?.volumes ?? []).flatMap((name) => {
    const volume = cluster.objects.volumeClaims.get(`${namespace}/${name}`)?.volume;
    return [ON.volumeClaim(`${namespace}/${name}`), ...(volume === undefined ? [] : [ON.volume(volume)])];
  });
}

/** For one that has passed pre-filter. Those that wait with different reasons are told apart. */
export function demandHints(demand: Demand, reason = '', only?: readonly string[]): Hint[] {
  const { request, cluster, members, units, host, rules, isUnique } = demand;
  const { pod, makeRoom } = request;
  // A set that is in the way may need room of another resource to move.
  const others = makeRoom ? [...cluster.objects.classes.values()].map(({ resource }) => resource) : [];
  const room = only ?? [
    ...Object.keys(units),
    ...others,
    ...(makeRoom || !isEmpty(host) ? [HOST] : []),
    ...(pod?.borrows ? [LOANS] : []),
  ];
  const classes = members.map(({ className }) => className);
  const signature = JSON.stringify([
    reason,
    classes,
    units,
    host,
    rules,
    pod?.priority,
    pod?.borrows,
    makeRoom !== undefined,
    [...demand.held.values()],
    isDated(demand.span) && [demand.span, members.map(({ claim }) => claim?.asked.duration)],
  ]);
  return [
    ...requestHints(request),
    ...volumeHints(demand),
    ...rejectionsOfRequest(cluster, request).map(({ until }) => ({ at: until })),
    { room, signature: isUnique || request.despiteKubelet ? undefined : signature },
  ];
}
