// A borrower that has its loan. It is evicted when someone has a right to its units, or when lending is turned off.
import { borrowersOn } from '../../policy/lending/in-use.js';
import { noticeTime } from '../../policy/lending/lendable.js';
import {
  entitlementHints,
  hasRefusedOwner,
  mayLend,
  noticeOf,
  whyNotEntitled,
} from '../../policy/lending/rules.js';
import { hasNotice, overstaysAt, victimsOn } from '../../policy/lending/victims.js';
import { type Cluster, gpuUnits } from '../../policy/model/cluster.js';
import type { Pod } from '../../policy/model/consumer.js';
import { isEmpty } from '../../policy/model/units.js';
import { ON } from '../../policy/model/wait.js';
import { PODS } from '../api/kinds.js';
import { targetOf } from '../api/targets.js';
import { evict } from '../commit/evict.js';
import type { Effect } from '../commit/executor.js';
import { about } from '../commit/journal.js';
import type { Outcome } from '../commit/writer.js';
import type { Timers } from '../queue/queue.js';
import { timestamp } from '../runtime/clock.js';
import { refusalGraceOf } from './recalls.js';

const WANTED = 'Its GPUs were borrowed, and are needed by someone who has a right to them.';
const IN_THE_WAY = 'Its GPUs were borrowed, and an owner cannot start on its node.';

export function reconcileBorrower(cluster: Cluster, timers: Timers, pod: Pod, node: string): Effect[] {
  const now = cluster.now();
  const borrowers = borrowersOn(cluster, node);
  if (pod.finished || hasNotice(cluster, pod)) return [];
  const hints = [ON.node(node), ...entitlementHints(cluster, pod)];
  if (!mayLend(cluster) || !borrowers.includes(pod)) return hints;
  const vacateAt = hasRefusedOwner(cluster, node)
    ? timers.since('an owner is refused') + refusalGraceOf(cluster)
    : Infinity;
  // One that we did not lend to is no loan of ours to call in.
  const off =
    pod.boundByUs && !isEmpty(gpuUnits(cluster, pod)) && cluster.objects.namespaces.get(pod.namespace)
      ? whyNotEntitled(cluster, pod)
      : undefined;
  const message = victimsOn(cluster, node).includes(pod)
    ? WANTED
    : now >= vacateAt
      ? IN_THE_WAY
      : off && `Its loan has ended. ${off.message}`;
  if (message !== undefined) return [...hints, eviction(cluster, pod, message)];
  const bookings = cluster.objects.claims.by('node', node).filter(({ phase }) => phase === 'Booked');
  const times = [
    vacateAt,
    ...borrowers.map(overstaysAt),
    ...bookings.map((claim) => noticeTime(cluster, claim)),
  ];
  return [...hints, ...times.filter((at) => at > now && at < Infinity).map((at) => ({ at }))];
}

function eviction(cluster: Cluster, pod: Pod, message: string): Effect {
  const why = { reason: 'GPUsReclaimed', message, lastTransitionTime: timestamp(cluster.now()) };
  const then = ({ is }: Outcome): Effect[] =>
    is === 'written'
      ? [
          { do: 'record', decision: { ...about('pod', pod), action: 'Reclaimed', node: pod.node, message } },
          { do: 'warn', target: targetOf(PODS, pod), reason: 'Reclaimed', message },
        ]
      : [];
  return { do: 'write', write: evict(pod, why, noticeOf(cluster, pod)), then };
}
