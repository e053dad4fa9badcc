// Consumers, their pods, and how far they have got.
import type { Cluster } from '../model/cluster.js';
import { type Consumer, type ConsumerRef, placeOf, type Pod, refersTo, type Vm } from '../model/consumer.js';
import { olderFirst } from '../model/objects.js';

export function consumerAt(
  { objects }: Cluster,
  namespace: string,
  ref: ConsumerRef | undefined,
): Consumer | undefined {
  const consumer = ref && objects[ref.kind === 'vmi' ? 'vmis' : 'pods'].get(`${namespace}/${ref.name}`);
  return consumer && refersTo(ref, consumer) ? consumer : undefined;
}

export function vmiOf(cluster: Cluster, { vmi, namespace, isMigrationTarget }: Pod): Consumer | undefined {
  return vmi && !isMigrationTarget ? consumerAt(cluster, namespace, { kind: 'vmi', ...vmi }) : undefined;
}

export function consumersNaming({ objects }: Cluster, claimKey: string): Consumer[] {
  return [...objects.vmis.by('claim', claimKey), ...objects.pods.by('claim', claimKey)];
}

/** A claim that several VirtualMachines name belongs to the one in its annotation, or else to the oldest. */
export function vmOf({ objects }: Cluster, claimKey: string): Vm | undefined {
  const [vms, only] = [objects.vms.by('claim', claimKey), objects.claims.get(claimKey)?.vm];
  return only === undefined ? vms.sort(olderFirst)[0] : vms.find(({ name }) => name === only);
}

/** The one unfinished pod that a consumer's claims admit now. */
export function currentPod({ objects }: Cluster, consumer: Consumer): Pod | undefined {
  if (consumer.kind === 'pod') return consumer.finished ? undefined : consumer;
  const covered = (pod: Pod): boolean => objects.claims.by('pod', pod.uid).length > 0;
  const pods = objects.pods
    .by('vmi', consumer.uid)
    .filter((pod) => pod.namespace === consumer.namespace && !pod.finished)
    .filter((pod) => covered(pod) || (!pod.isMigrationTarget && consumer.activePods.includes(pod.uid)));
  const waiting = pods.filter((pod) => !pod.deleting).sort(olderFirst);
  return pods.find((pod) => placeOf(pod) !== undefined) ?? waiting.find(covered) ?? waiting[0];
}

/** A VMI's is its launcher's. */
export function priorityOf(cluster: Cluster, consumer: Consumer): number {
  return currentPod(cluster, consumer)?.priority ?? 0;
}

/** Whether KubeVirt would start a VMI's VirtualMachine again, were we to delete the VMI or its launcher. */
export function isReplaceable({ objects }: Cluster, consumer: Consumer | undefined): boolean {
  return (
    consumer?.kind === 'vmi' &&
    objects.vms.get(`${consumer.namespace}/${consumer.vm ?? ''}`)?.restarts === true
  );
}

export function isRunning(consumer: Consumer | undefined): boolean {
  if (!consumer || consumer.finished) return false;
  return consumer.kind === 'vmi' ? consumer.running : consumer.node !== undefined;
}

export function hasStarted(cluster: Cluster, consumer: Consumer): boolean {
  const pod = currentPod(cluster, consumer);
  return pod ? pod.node !== undefined : isRunning(consumer);
}

export function isStarting(cluster: Cluster, consumer: Consumer): boolean {
  return !consumer.finished && !consumer.deleting && !hasStarted(cluster, consumer);
}
