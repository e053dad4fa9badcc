// Hands each key of the scheduling queue to its controller, and that controller's effects to the executor.
import { type Consumer, isConsumer } from '../../policy/model/consumer.js';
import { rankOf } from '../../policy/queue-order.js';
import type { Effect, Executor } from '../commit/executor.js';
import type { Reconciler, Timers } from '../queue/queue.js';
import { reconcileBorrower } from './borrowers.js';
import { reconcileClaim } from './claims.js';
import { reconcileClass } from './classes.js';
import { reconcileConsumer } from './consumers.js';
import type { Controllers } from './context.js';
import { reconcileGroup } from './groups.js';
import { reconcileNamespace } from './namespaces.js';
import { reconcileNode } from './nodes.js';
import { reconcileQuota } from './quotas.js';
import { reconcileRawPod, ungate } from './raw-pods.js';

export function reconcilerOf(context: Controllers, executor: Executor): Reconciler {
  const { cluster } = context;
  const { nodes, classes, quotas, claims, groups, vmis, pods } = cluster.objects;
  const split = (key: string): [kind: string, name: string] => [
    key.slice(0, key.indexOf('/')),
    key.slice(key.indexOf('/') + 1),
  ];
  const objectAt = (kind: string, name: string) =>
    ({ claim: claims, group: groups, vmi: vmis, pod: pods })[kind]?.get(name);

  const ofConsumer = (timers: Timers, consumer: Consumer): Effect[] => {
    if (consumer.kind === 'pod' && consumer.gated && cluster.settings.mode === 'observe')
      return ungate(consumer);
    if (isConsumer(consumer)) return reconcileConsumer(context, timers, consumer);
    if (consumer.kind === 'vmi') return [];
    return consumer.borrows && consumer.node !== undefined
      ? reconcileBorrower(cluster, timers, consumer, consumer.node)
      : reconcileRawPod(context, timers, consumer);
  };
  const effectsOf = (key: string, timers: Timers): Effect[] => {
    const [kind, name] = split(key);
    const node = kind === 'node' ? nodes.get(name) : undefined;
    const gpuClass = kind === 'class' ? classes.get(name) : undefined;
    const quota = kind === 'quota' ? quotas.get(name) : undefined;
    const object = objectAt(kind, name);
    const namespace = kind === 'namespace' ? cluster.objects.namespaces.get(name) : undefined;
    if (namespace) return reconcileNamespace(timers, namespace);
    if (node) return reconcileNode(context, timers, node);
    if (gpuClass) return reconcileClass(cluster, timers, gpuClass);
    if (quota) return reconcileQuota(cluster, timers, quota);
    if (!object) return [];
    if ('replicas' in object) return reconcileGroup(context, timers, object);
    return 'kind' in object ? ofConsumer(timers, object) : reconcileClaim(context, timers, object);
  };
  return {
    rank: (key) => rankOf(cluster, objectAt(...split(key))),
    reconcile: (key, timers) => executor.execute(key, effectsOf(key, timers)),
  };
}
