// Proposes a GPUClass for each GPU resource that has none.
import { API_VERSION } from '../../api/keys.js';
import { GPU_CLASSES } from '../../api/kinds.js';
import type { GpuClassObject, Node } from '../../api/objects.js';
import { podUnits } from '../../api/pod-units.js';
import type { Fleet } from './fleet.js';

const GPU_DOMAIN = /^(nvidia\.com|amd\.com|gpu\.intel\.com)\//;
/** The same vendors advertise network cards, and Intel's plugin advertises shares of a card. */
const NOT_A_GPU = /sriov|rdma|mlnx|hostdev|roce|nvswitch|monitoring|millicores|memory\.max|tiles/i;
const LONGEST_LABEL = 63;

/** With no `chosen` resources, those that look like GPUs or that a VMI lists among its `gpus`. */
export function proposeClasses(fleet: Fleet, chosen: readonly string[] | undefined): GpuClassObject[] {
  const listed = new Set(fleet.nodes.flatMap((node) => Object.keys(node.status?.allocatable ?? {})));
  const unknown = chosen?.find((resource) => !listed.has(resource));
  if (unknown) throw new Error(`no node lists ${unknown} as allocatable`);

  const ofVmis = new Set(
    fleet.vmis.flatMap((vmi) => vmi.spec?.domain?.devices?.gpus ?? []).map((gpu) => gpu.deviceName),
  );
  const isGpu = (name: string): boolean =>
    chosen?.includes(name) ?? (ofVmis.has(name) || (GPU_DOMAIN.test(name) && !NOT_A_GPU.test(name)));
  const covered = new Set(fleet.classes.map(({ spec }) => spec.source.devicePlugin.resourceName));
  const taken = new Set(['total', ...fleet.classes.map(({ metadata }) => metadata?.name ?? '')]);
  return [...listed]
    .filter((resource) => isGpu(resource) && !covered.has(resource))
    .sort()
    .map((resource) => classFor(resource, fleet, taken));
}

function classFor(resourceName: string, fleet: Fleet, taken: Set<string>): GpuClassObject {
  const [domain = '', model = ''] = resourceName.split('/');
  const vendor = domain.split('.').at(-2) ?? domain;
  const tolerations = sharedTaints(fleet.nodes.filter((node) => node.status?.allocatable?.[resourceName]));
  return {
    apiVersion: API_VERSION,
    kind: GPU_CLASSES.kind,
    metadata: { name: freeName(/^gpu$/i.test(model) ? `${vendor}-gpu` : model, taken) },
    spec: {
      vendor,
      model,
      ...modeOf(resourceName, model, fleet),
      ...(tolerations.length > 0 && { tolerations }),
      source: { devicePlugin: { resourceName } },
    },
  };
}

function modeOf(
  resource: string,
  profile: string,
  { kubevirts, pods }: Fleet,
): Pick<GpuClassObject['spec'], 'mode' | 'profile' | 'maxCount'> {
  const mediated = kubevirts
    .flatMap(({ spec }) => spec?.configuration?.permittedHostDevices?.mediatedDevices ?? [])
    .some(({ resourceName }) => resourceName === resource);
  if (!mediated) return { mode: 'passthrough' };
  // A vGPU class allows one unit by default, which would refuse a VM that already has more.
  const maxCount = pods.reduce((most, pod) => Math.max(most, podUnits(pod.spec)[resource] ?? 0), 1);
  return { mode: 'vgpu', profile, maxCount };
}

/** A taint on every one of these nodes is there to keep other pods off, so the class must tolerate it. */
function sharedTaints(nodes: readonly Node[]): { key: string; operator: string; effect: string }[] {
  return (nodes[0]?.spec?.taints ?? [])
    .filter(({ key, effect }) => effect !== 'PreferNoSchedule' && !key.startsWith('node.kubernetes.io/'))
    .filter(({ key, effect }) =>
      nodes.every((node) => node.spec?.taints?.some((taint) => taint.key === key && taint.effect === effect)),
    )
    .map(({ key, effect }) => ({ key, operator: 'Exists', effect }));
}

function freeName(text: string, taken: Set<string>): string {
  const words = text.toLowerCase().match(/[a-z0-9]+/g) ?? ['gpu'];
  for (let attempt = 1; ; attempt++) {
    const suffix = attempt > 1 ? `-${attempt}` : '';
    const stem = words.join('-').slice(0, LONGEST_LABEL - suffix.length);
    const name = stem.replace(/-$/, '') + suffix;
    if (taken.has(name)) continue;
    taken.add(name);
    return name;
  }
}
