import type { Consumer } from '../../policy/model/consumer.js';
import type { EventTarget } from '../kube/events.js';
import type { Kind } from '../kube/objects.js';
import { PODS, VMIS } from './kinds.js';

export function targetOf(
  { apiVersion, kind }: Kind,
  { namespace, name, uid }: { namespace?: string; name: string; uid: string },
): EventTarget {
  return { apiVersion, kind, namespace: namespace || undefined, name, uid };
}

export function kindOf(consumer: Pick<Consumer, 'kind'>): Kind {
  return consumer.kind === 'vmi' ? VMIS : PODS;
}
