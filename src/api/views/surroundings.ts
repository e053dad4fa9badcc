import type { NamespaceView } from '../../../policy/model/objects.js';
import type { NodeSelectorTerm } from '../../../policy/model/node-rules.js';
import { LABEL } from '../keys.js';
import type { KubeVirtObject, Namespace, PersistentVolume, PersistentVolumeClaim } from '../objects.js';

export function namespaceView({ metadata }: Namespace): NamespaceView {
  return {
    deleting: Boolean(metadata?.deletionTimestamp),
    vgpuEntitled: metadata?.labels?.[LABEL.vgpuEntitlement] === 'true',
  };
}

/** The name of the volume that a claim is bound to. */
export function boundVolume({ spec }: PersistentVolumeClaim): string | undefined {
  return spec?.volumeName || undefined;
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
