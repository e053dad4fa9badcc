// What KubeVirt does next with a VM and a VMI, as far as scheduling can tell.
import { VMS } from '../../api/kinds.js';
import type { Pod, VmiObject, VmObject } from '../../api/objects.js';
import { ownedBy } from './launcher.js';

/** Keeps a deleted VMI until its pod is gone. */
export const VMI_FINALIZER = 'kubevirt.io/foregroundDeleteVirtualMachine';

function strategyOf({ metadata, spec }: VmObject): string {
  if (metadata?.deletionTimestamp) return 'Halted';
  return spec?.runStrategy ?? (spec?.running ? 'Always' : 'Halted');
}

function isFinal(vmi: VmiObject): boolean {
  return vmi.status?.phase === 'Succeeded' || vmi.status?.phase === 'Failed';
}

export function wantsVmi(vm: VmObject): boolean {
  return ['Always', 'Once', 'RerunOnFailure'].includes(strategyOf(vm));
}

/** Whether a VMI must go: its VM is gone or stopped, or is to run again. One that no VM owns stays. */
export function isUnwanted(vmi: VmiObject, vm: VmObject | undefined): boolean {
  const owner = vmi.metadata?.ownerReferences?.find(({ kind }) => kind === VMS.kind);
  if (!owner) return false;
  if (vm?.metadata?.uid !== owner.uid) return true;
  const strategy = strategyOf(vm);
  if (strategy === 'RerunOnFailure') return vmi.status?.phase === 'Failed';
  return strategy === 'Halted' || (strategy === 'Always' && isFinal(vmi));
}

export function vmiOf(vm: VmObject): VmiObject {
  const { name = '', namespace = '' } = vm.metadata ?? {};
  const { metadata: { labels = {}, annotations = {} } = {}, spec = {} } = vm.spec?.template ?? {};
  return {
    metadata: {
      name,
      namespace,
      labels,
      annotations,
      ownerReferences: ownedBy(VMS, vm),
      finalizers: [VMI_FINALIZER],
    },
    spec,
  };
}

export function phaseOf(vmi: VmiObject, pod: Pod | undefined): string {
  const phase = vmi.status?.phase ?? 'Pending';
  if (isFinal(vmi)) return phase;
  if (!pod) {
    if (vmi.metadata?.deletionTimestamp) return phase === 'Running' ? 'Succeeded' : 'Failed';
    return phase === 'Pending' ? phase : 'Failed';
  }
  const podPhase = pod.status?.phase;
  if (podPhase === 'Succeeded' || podPhase === 'Failed') return podPhase;
  if (pod.metadata?.deletionTimestamp) return phase === 'Running' ? phase : 'Failed';
  return podPhase === 'Running' ? 'Running' : 'Scheduling';
}

export function printableStatus(vmi: VmiObject | undefined): string {
  if (!vmi || isFinal(vmi)) return 'Stopped';
  if (vmi.metadata?.deletionTimestamp) return 'Stopping';
  return vmi.status?.phase === 'Running' ? 'Running' : 'Starting';
}
