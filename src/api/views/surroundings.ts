import { wholeSecond } from '../../../policy/model/interval.js';
import { type NodeSelectorTerm, requirementsOf } from '../../../policy/model/node-rules.js';
import type {
  DisruptionBudget,
  NamespaceView,
  PriorityClass,
  VolumeClaim,
} from '../../../policy/model/objects.js';
import { ANNOTATION, LABEL } from '../keys.js';
import type {
  KubeVirtObject,
  Namespace,
  PersistentVolume,
  PersistentVolumeClaim,
  PodDisruptionBudget,
  PriorityClass as PriorityClassObject,
} from '../objects.js';
import { writtenTime } from './identity.js';

export function namespaceView({ metadata = {} }: Namespace): NamespaceView {
  const { name = '', uid = '', labels = {}, annotations = {} } = metadata;
  const [access, written] = [ANNOTATION.accessUntil, ANNOTATION.priority].map((key) =>
    annotations[key]?.trim(),
  );
  const [time, priority] = [writtenTime(access), writtenPriority(written)];
  const unreadable = {
    ...(access !== undefined && time === undefined && { accessUntil: access }),
    ...(written !== undefined && priority === undefined && { priority: written }),
  };
  return {
    name,
    uid,
    accessUntil: time === undefined ? undefined : wholeSecond(time),
    priority: written === undefined ? undefined : (priority ?? 0),
    unreadable: Object.keys(unreadable).length > 0 ? unreadable : undefined,
    deleting: Boolean(metadata.deletionTimestamp),
    mayBorrow: labels[LABEL.mayBorrow] === 'true',
    vgpuEntitled: labels[LABEL.vgpuEntitlement] === 'true',
  };
}

/** Like a pod's, it has 32 bits. */
function writtenPriority(text = ''): number | undefined {
  const integer = Number(text) | 0;
  return /^[-+]?\d+$/.test(text) && Number(text) === integer ? integer : undefined;
}

/** Undefined for one that limits no pod to any node yet. */
export function volumeClaimView({ metadata, spec }: PersistentVolumeClaim): VolumeClaim | undefined {
  const volume = spec?.volumeName || undefined;
  const selectedNode = volume ? undefined : metadata?.annotations?.['volume.kubernetes.io/selected-node'];
  return volume || selectedNode ? { volume, selectedNode } : undefined;
}

/** Undefined for one that selects no pod. */
export function disruptionBudgetView({
  metadata,
  spec,
  status,
}: PodDisruptionBudget): DisruptionBudget | undefined {
  const { matchLabels = {}, matchExpressions = [] } = spec?.selector ?? {};
  return (
    spec?.selector && {
      namespace: metadata?.namespace ?? '',
      selector: [...requirementsOf(matchLabels), ...matchExpressions],
      disruptionsAllowed: status?.disruptionsAllowed ?? 0,
    }
  );
}

export function priorityClassView({ value, globalDefault }: PriorityClassObject): PriorityClass {
  return { value, isDefault: globalDefault === true };
}

/** The nodes from which a volume can be reached; undefined for all. */
export function volumeTerms({ spec }: PersistentVolume): readonly NodeSelectorTerm[] | undefined {
  return spec?.nodeAffinity?.required?.nodeSelectorTerms;
}

/** The resource names that KubeVirt lets a VM ask for; undefined when it sets no limit. */
export function permittedResources({ spec }: KubeVirtObject): readonly string[] | undefined {
  const {
    pciHostDevices = [],
    mediatedDevices = [],
    usb = [],
  } = spec?.configuration?.permittedHostDevices ?? {};
  const names = [...pciHostDevices, ...mediatedDevices, ...usb].flatMap(
    (device) => device.resourceName ?? [],
  );
  return names.length > 0 ? names : undefined;
}
