// Works out the claims that would take over the GPUs of what runs now.
import { asksToBorrow } from '../../api/borrower.js';
import { hasLabels } from '../../../policy/fit/node-affinity.js';
import { ANNOTATION, API_VERSION, LABEL } from '../../api/keys.js';
import { GPU_CLAIMS, VMIS } from '../../api/kinds.js';
import { fittedName } from '../../api/names.js';
import type { GpuClaimObject, GpuClassObject, Node, Pod, VmiObject } from '../../api/objects.js';
import { podUnits } from '../../api/pod-units.js';
import { keyOf, type KubeObject, type ObjectMeta } from '../../kube/objects.js';
import { proposeClasses } from './classes.js';
import type { Fleet } from './fleet.js';

export interface Proposal {
  readonly classes: readonly GpuClassObject[];
  readonly claims: readonly GpuClaimObject[];
  /** The claims that each VM's template must name, so that its next start uses them. */
  readonly vms: readonly { readonly metadata: ObjectMeta; readonly claims: readonly string[] }[];
  /** The namespaces that have vGPUs and are not entitled to them yet. */
  readonly entitle: readonly string[];
  /** What is left as it is, and why. */
  readonly notes: readonly string[];
}

interface Share {
  readonly gpuClass: GpuClassObject;
  readonly count: number;
}

interface Runner {
  readonly namespace: string;
  readonly kind: 'vmi' | 'pod';
  readonly name: string;
  readonly shares: readonly Share[];
}

const byKey = <T extends KubeObject>(objects: readonly T[]): Map<string, T> =>
  new Map(objects.map((object) => [keyOf(object.metadata ?? {}), object]));

const namesClaims = (metadata: ObjectMeta | undefined): boolean =>
  metadata?.annotations?.[ANNOTATION.claims] !== undefined;

export function propose(fleet: Fleet, resources?: readonly string[]): Proposal {
  const classes = proposeClasses(fleet, resources);
  const offered = [...fleet.classes, ...classes].filter(
    ({ spec }) => resources?.includes(spec.source.devicePlugin.resourceName) ?? true,
  );
  const { runners, notes } = findRunners(fleet, offered);
  const known = byKey(fleet.claims);
  const vms = byKey(fleet.vms);
  const patches = runners.flatMap((runner) => {
    const vm = runner.kind === 'vmi' ? vms.get(keyOf(runner)) : undefined;
    // Once the template names claims, which they are is the tenant's choice.
    if (namesClaims(vm?.spec?.template?.metadata)) return [];
    const claims = runner.shares.map((share) => claimFor(runner, share, known));
    return vm ? [{ metadata: { name: runner.name, namespace: runner.namespace }, claims }] : [];
  });
  return {
    classes,
    claims: [...known.values()].slice(fleet.claims.length),
    vms: patches,
    entitle: unentitled(fleet, runners),
    notes: [...notes, ...stoppedVms(fleet, offered)],
  };
}

function findRunners(
  fleet: Fleet,
  classes: readonly GpuClassObject[],
): { runners: Runner[]; notes: string[] } {
  const nodes = byKey(fleet.nodes);
  const vmis = byKey(fleet.vmis);
  const runners: Runner[] = [];
  const notes: string[] = [];
  for (const pod of fleet.pods) {
    const { namespace = '', name = '', ownerReferences = [], deletionTimestamp } = pod.metadata ?? {};
    const shares = sharesOf(pod, nodes.get(pod.spec?.nodeName ?? ''), classes);
    if (shares.length === 0 || deletionTimestamp || namesClaims(pod.metadata)) continue;

    const owner = ownerReferences.find(({ controller }) => controller);
    const stays = `pod ${namespace}/${name} stays raw`;
    if (asksToBorrow(pod.metadata)) notes.push(`pod ${namespace}/${name} gets no claim: it borrows its GPUs`);
    else if (!owner) runners.push({ namespace, kind: 'pod', name, shares });
    else if (owner.kind !== VMIS.kind)
      notes.push(`${stays}: its ${owner.kind} would replace it with one that names no claim`);
    else if (runsIn(vmis.get(keyOf({ namespace, name: owner.name })), pod))
      runners.push({ namespace, kind: 'vmi', name: owner.name, shares });
    else notes.push(`${stays}: its VMI does not run in it`);
  }
  return { runners, notes };
}

/** During a migration a VMI lists two pods. */
function runsIn(vmi: VmiObject | undefined, { metadata, spec }: Pod): boolean {
  const { nodeName, activePods = {} } = vmi?.status ?? {};
  return nodeName === spec?.nodeName && (metadata?.uid ?? '') in activePods;
}

function sharesOf(pod: Pod, node: Node | undefined, classes: readonly GpuClassObject[]): Share[] {
  if (!node) return [];
  const labels = node.metadata?.labels ?? {};
  return Object.entries(podUnits(pod.spec)).flatMap(([resource, count]) => {
    const gpuClass = classes.find(
      ({ spec }) =>
        spec.source.devicePlugin.resourceName === resource && hasLabels(labels, spec.nodeSelector ?? {}),
    );
    return gpuClass ? [{ gpuClass, count }] : [];
  });
}

/** The name of the claim that adopts a share: an earlier run's, or a new one, which joins `known`. */
function claimFor(runner: Runner, { gpuClass, count }: Share, known: Map<string, GpuClaimObject>): string {
  const { namespace } = runner;
  const className = gpuClass.metadata?.name ?? '';
  const adopted = `${runner.kind}/${runner.name}`;
  for (let attempt = 1; ; attempt++) {
    const suffix = (runner.shares.length > 1 ? `-${className}` : '') + (attempt > 1 ? `-${attempt}` : '');
    const name = fittedName(runner.name, suffix);
    const key = keyOf({ namespace, name });
    const other = known.get(key);
    if (other?.metadata?.annotations?.[ANNOTATION.adopt] === adopted && other.spec.className === className)
      return name;
    if (other) continue;
    known.set(key, {
      apiVersion: API_VERSION,
      kind: GPU_CLAIMS.kind,
      metadata: { name, namespace, annotations: { [ANNOTATION.adopt]: adopted } },
      spec: { className, count },
    });
    return name;
  }
}

function unentitled({ namespaces }: Fleet, runners: readonly Runner[]): string[] {
  const withVgpus = runners.filter(({ shares }) =>
    shares.some(({ gpuClass }) => gpuClass.spec.mode === 'vgpu'),
  );
  const wanting = new Set(withVgpus.map(({ namespace }) => namespace));
  return namespaces
    .filter(({ metadata }) => metadata?.labels?.[LABEL.vgpuEntitlement] !== 'true')
    .map(({ metadata }) => metadata?.name ?? '')
    .filter((name) => wanting.has(name));
}

function stoppedVms({ vms, vmis }: Fleet, classes: readonly GpuClassObject[]): string[] {
  const running = byKey(vmis.filter(({ status }) => status?.nodeName));
  const resources = new Set(classes.map(({ spec }) => spec.source.devicePlugin.resourceName));
  return vms.flatMap(({ metadata = {}, spec }) => {
    const { gpus = [], hostDevices = [] } = spec?.template?.spec?.domain?.devices ?? {};
    const hasGpus = [...gpus, ...hostDevices].some(({ deviceName = '' }) => resources.has(deviceName));
    const template = spec?.template?.metadata;
    const left =
      hasGpus && !running.has(keyOf(metadata)) && !namesClaims(template) && !asksToBorrow(template);
    return left
      ? [`VM ${keyOf(metadata)} is not running, so it has no GPUs to adopt: order a claim for it`]
      : [];
  });
}
