// Objects for the demo and the tests. Where a number of GPUs is given, it is of the class `l40s`.
import { ANNOTATION, API_VERSION, LABEL } from '../api/keys.js';
import { HELM_RELEASES, VMIS, VMS } from '../api/kinds.js';
import type * as o from '../api/objects.js';
import type { KubeObject, ObjectMeta } from '../kube/objects.js';

export const DEFAULT_CLASS = 'l40s';

/** A count, or counts by resource name. */
export type Gpus = number | Readonly<Record<string, number>>;
/** An entry of the claims annotation; a string names a standing claim. */
export type ClaimEntry = string | object;
type Meta = Pick<ObjectMeta, 'namespace' | 'labels' | 'annotations' | 'finalizers' | 'ownerReferences'>;

interface ConsumerOptions<Spec> extends Meta {
  readonly gpus?: Gpus;
  readonly claims?: readonly ClaimEntry[];
  readonly cpu?: string;
  readonly memory?: string;
  readonly spec?: Partial<Spec>;
}

interface NodeOptions extends Meta {
  readonly ready?: boolean;
  /** When the Ready condition last changed. */
  readonly since?: string;
  readonly cordoned?: boolean;
  readonly taints?: { key: string; value?: string; effect: string }[];
  readonly cpu?: string;
  readonly memory?: string;
}

/** The options that make a pod, a VMI or a VM a borrower, and the labels of a namespace that may have one. */
export const BORROWING = { annotations: { [ANNOTATION.borrow]: 'true' } };
export const MAY_BORROW = { [LABEL.mayBorrow]: 'true' };

export function resourceOf(className: string): string {
  return `nvidia.com/${className.toUpperCase()}`;
}

function counts(gpus: Gpus): [string, number][] {
  return typeof gpus === 'number' ? [[resourceOf(DEFAULT_CLASS), gpus]] : Object.entries(gpus);
}

function quantities(gpus: Gpus): Record<string, string> {
  return Object.fromEntries(counts(gpus).map(([name, count]) => [name, String(count)]));
}

function annotated(meta: Meta, claims: readonly ClaimEntry[] | undefined): Meta {
  if (!claims) return meta;
  const entries = claims.map((entry) => (typeof entry === 'string' ? { claim: entry } : entry));
  return { ...meta, annotations: { [ANNOTATION.claims]: JSON.stringify(entries), ...meta.annotations } };
}

export function namespace(name: string, labels: Record<string, string> = {}): o.Namespace {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } };
}

export function node(name: string, gpus: Gpus, options: NodeOptions = {}): o.Node {
  const {
    ready = true,
    since = '2020-01-01T00:00:00Z',
    cordoned,
    taints,
    cpu = '128',
    memory = '1Ti',
    ...meta
  } = options;
  const allocatable = { cpu, memory, pods: '250', ...quantities(gpus) };
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, ...meta, labels: { 'kubernetes.io/hostname': name, ...meta.labels } },
    spec: { ...(cordoned && { unschedulable: true }), ...(taints && { taints }) },
    status: {
      capacity: { ...allocatable },
      allocatable,
      conditions: [{ type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: since }],
    },
  };
}

export function gpuClass(
  name = DEFAULT_CLASS,
  spec: Partial<o.GpuClassObject['spec']> = {},
): o.GpuClassObject {
  const source = { devicePlugin: { resourceName: resourceOf(name) } };
  return {
    apiVersion: API_VERSION,
    kind: 'GPUClass',
    metadata: { name },
    spec: { vendor: 'nvidia', model: name.toUpperCase(), mode: 'passthrough', source, ...spec },
  };
}

export function claim(
  name: string,
  count = 1,
  options: Meta & Partial<Omit<o.GpuClaimObject['spec'], 'count'>> = {},
): o.GpuClaimObject {
  const { className = DEFAULT_CLASS, nodeSelector, startsAt, endsAt, duration, ...meta } = options;
  const metadata = { name, namespace: 'default', ...meta };
  const dates = { ...(startsAt && { startsAt }), ...(endsAt && { endsAt }), ...(duration && { duration }) };
  return {
    apiVersion: API_VERSION,
    kind: 'GPUClaim',
    metadata,
    spec: { className, count, ...(nodeSelector && { nodeSelector }), ...dates },
  };
}

export function group(
  name: string,
  replicas: number,
  count = 1,
  options: Parameters<typeof claim>[2] & { topologyKey?: string } = {},
): o.GpuClaimGroupObject {
  const { topologyKey, ...rest } = options;
  const one = claim(name, count, rest);
  return {
    apiVersion: API_VERSION,
    kind: 'GPUClaimGroup',
    metadata: { ...one.metadata },
    spec: { ...one.spec, replicas, ...(topologyKey && { topologyKey }) },
  };
}

export function template(count = 1, className = DEFAULT_CLASS): ClaimEntry {
  return { claimTemplate: { className, count } };
}

export function pod(name: string, options: ConsumerOptions<o.PodSpec> = {}): o.Pod {
  const { gpus = {}, claims, cpu, memory, spec, ...meta } = options;
  const resources = {
    limits: quantities(gpus),
    requests: { ...quantities(gpus), ...(cpu && { cpu }), ...(memory && { memory }) },
  };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, namespace: 'default', ...annotated(meta, claims) },
    spec: { containers: [{ name: 'main', image: 'example', resources }], ...spec },
  };
}

export function vmi(name: string, options: ConsumerOptions<o.VmiSpec> = {}): o.VmiObject {
  const { gpus = {}, claims, cpu, memory = '1Gi', spec, ...meta } = options;
  const devices = counts(gpus)
    .flatMap(([deviceName, count]) => Array.from({ length: count }, () => deviceName))
    .map((deviceName, index) => ({ name: `gpu-${index}`, deviceName }));
  const domain = { resources: { requests: { ...(cpu && { cpu }), memory } }, devices: { gpus: devices } };
  return {
    apiVersion: VMIS.apiVersion,
    kind: VMIS.kind,
    metadata: { name, namespace: 'default', ...annotated(meta, claims) },
    spec: { domain, ...spec },
  };
}

/** Labels and annotations go on its template. */
export function vm(
  name: string,
  options: ConsumerOptions<o.VmiSpec> & { runStrategy?: string } = {},
): o.VmObject {
  const { runStrategy = 'Always', namespace = 'default', ...rest } = options;
  const { metadata: { labels = {}, annotations = {} } = {}, spec = {} } = vmi(name, rest);
  return {
    apiVersion: VMS.apiVersion,
    kind: VMS.kind,
    metadata: { name, namespace },
    spec: { runStrategy, template: { metadata: { labels, annotations }, spec } },
  };
}

export function quota(namespace: string, hard: Record<string, string>, name = 'gpus'): o.ResourceQuota {
  return { apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name, namespace }, spec: { hard } };
}

/** A Cozystack tenant: the release `name` in its parent's namespace. */
export function tenant(name: string, parent: string, resourceQuotas: object): KubeObject & { spec: object } {
  return {
    apiVersion: HELM_RELEASES.apiVersion,
    kind: HELM_RELEASES.kind,
    metadata: { name, namespace: parent, labels: { [LABEL.applicationKind]: 'Tenant' } },
    spec: { interval: '5m', chartRef: { kind: 'HelmChart', name: 'tenant' }, values: { resourceQuotas } },
  };
}
