import { withOwnUse } from '../../policy/circumstances.js';
import type { Consumer, Pod } from '../../policy/model/consumer.js';
import type { Wait } from '../../policy/model/wait.js';
import { kindOf, targetOf } from '../api/targets.js';
import type { Effect } from '../commit/executor.js';
import type { Controllers } from './context.js';

/** A consumer that waits gets one Warning each time its reason changes, and again for a later pod's wait. */
export function warn(context: Controllers, consumer: Consumer, pod: Pod | undefined, wait: Wait): Effect[] {
  const [{ cluster, warned }, { reason }] = [context, wait];
  // The writer and kube-scheduler report these themselves.
  if (reason === 'WriteRefused' || reason === 'Scheduler') return [];
  const last = warned.get(consumer.uid);
  const samePod = last?.podUid === undefined || pod === undefined || last.podUid === pod.uid;
  warned.set(consumer.uid, { reason, podUid: pod?.uid ?? last?.podUid });
  if (last?.reason === reason && samePod) return [];
  const message = withOwnUse(cluster, consumer.namespace, wait);
  return [{ do: 'warn', target: targetOf(kindOf(consumer), consumer), reason, message }];
}
