// The checker's own reading of the objects. It imports nothing from src/ or policy/, on purpose.
import type { Json } from '../support/api/json.js';
import { type History, type Horizon, keyOf } from './history.js';
import { templateClaimName } from './names.js';

export const GROUP = 'gpu.cozystack.io';
const JOB_INDEX = 'batch.kubernetes.io/job-completion-index';
const MIRROR_TAINT =
  /^node\.kubernetes\.io\/(unschedulable|not-ready|unreachable)$|^gpu\.cozystack\.io\/reclaiming$/;

export const sum = (numbers: readonly number[]) => numbers.reduce((total, n) => total + n, 0);
export const annotation = (object: Json, name: string): string | undefined =>
  object?.metadata.annotations?.[`${GROUP}/${name}`];

export const isFinished = (object: Json) => ['Succeeded', 'Failed'].includes(object.status?.phase);
export const holds = (claim: Json) => ['Bound', 'Attached'].includes(claim?.status?.phase);
export const isLost = (claim: Json) => claim?.status?.phase === 'Lost';
export const isBooked = (claim: Json) => claim?.status?.phase === 'Booked';
export const isExpired = (claim: Json) => claim?.status?.phase === 'Expired';
export const isRunning = (pod: Json): boolean => Boolean(pod?.spec.nodeName) && !isFinished(pod);

export function classOf(history: History, claim: Json): Json {
  return history.states('GPUClass', claim.spec.className).findLast(({ object }) => object)?.object;
}

export function resourceOf(history: History, claim: Json): string {
  return classOf(history, claim)?.spec.source.devicePlugin.resourceName;
}

export const HOST = ['cpu', 'memory'];
const FACTORS: Json = { m: 1e-3, k: 1e3, M: 1e6, G: 1e9, Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40 };

/** CPU is in thousandths, so that all sums are whole. */
export function amount(quantities: Json, resource: string): number {
  const text = String(quantities?.[resource] ?? 0);
  const factor = FACTORS[text.replace(/^[\d.]+/, '')] ?? 1;
  return Math.round(parseFloat(text) * factor * (resource === 'cpu' ? 1000 : 1));
}

export const allocatable = (node: Json, resource: string) => amount(node?.status?.allocatable, resource);

/** The share of the host that claims are granted or, while Pending, would be. */
export const shareOf = (history: History, claims: readonly Json[], resource: string) =>
  sum(
    claims.map((claim) =>
      holds(claim) || isLost(claim) || isBooked(claim)
        ? amount(claim.status.allocation?.resources, resource)
        : amount(classOf(history, claim)?.spec.perUnit, resource) * claim.spec.count,
    ),
  );

/** The extended resources that a pod asks for. */
export function resourcesOf({ spec }: Json): string[] {
  const containers: Json[] = [...spec.containers, ...(spec.initContainers ?? [])];
  const names = containers.flatMap(({ resources }) => Object.keys(resources?.requests ?? {}));
  return [...new Set(names)].filter((name) => name.includes('/'));
}

export function unitsOf({ spec }: Json, resource: string): number {
  const request = (container: Json) => amount(container.resources?.requests, resource);
  let [sidecars, peak] = [0, 0];
  for (const container of spec.initContainers ?? []) {
    peak = Math.max(peak, sidecars + request(container));
    if (container.restartPolicy === 'Always') sidecars += request(container);
  }
  return Math.max(peak, sidecars + sum(spec.containers.map(request))) + amount(spec.overhead, resource);
}

export interface Tally {
  readonly held: number;
  readonly raw: number;
}

/** What is taken on a node, leaving out the pods that `counts` rejects and the claims that cover them. */
export function tally(
  history: History,
  node: string,
  resource: string,
  counts: (podUid: string) => boolean = () => true,
): Tally {
  const isHost = HOST.includes(resource);
  const size = (some: readonly Json[]) => (isHost ? shareOf(history, some, resource) : countOf(some));
  const claims = history
    .all('GPUClaim')
    .filter((claim) => holds(claim) && claim.status.nodeName === node)
    .filter((claim) => isHost || resourceOf(history, claim) === resource)
    .filter((claim) => counts(claim.status.attachedTo?.podUID));
  const pods = history
    .all('Pod')
    .filter((pod) => pod.spec.nodeName === node && isRunning(pod) && counts(pod.metadata.uid));
  const uncovered = (pod: Json) =>
    unitsOf(pod, resource) - size(claims.filter((claim) => covers(claim, pod)));
  return { held: size(claims), raw: sum(pods.map((pod) => Math.max(0, uncovered(pod)))) };
}

/** What claims are granted or, with no allocation, ask for. */
export const countOf = (claims: readonly Json[]) =>
  sum(claims.map(({ spec, status }) => (status?.allocation ?? spec).count));

export const isTemplate = (claim: Json) => claim.metadata.labels?.[`${GROUP}/template-claim`] === 'true';

export const isMember = (claim: Json) => claim?.metadata.labels?.[`${GROUP}/group`] !== undefined;

/** What the group of a member may have been taken to be; undefined for a claim that is none. */
export function groupsOf(
  history: History,
  claim: Json,
  horizon: Horizon = () => Infinity,
): Json[] | undefined {
  if (!isMember(claim)) return undefined;
  const { namespace, labels, ownerReferences } = claim.metadata;
  return history
    .believable('GPUClaimGroup', `${namespace}/${labels[`${GROUP}/group`]}`, horizon)
    .map((group) => (group?.metadata.uid === ownerReferences?.[0]?.uid ? group : undefined));
}

/** The label that the nodes of a granted group have. */
export const domainOf = (group: Json) =>
  group?.status?.domain === undefined ? {} : { [group.spec.topologyKey]: group.status.domain };

/** The labels that a claim's node must have, or had to while its group was granted. */
export function labelsFor(history: History, claim: Json): Json {
  const domains = (groupsOf(history, claim, () => 0) ?? []).filter(
    (group) => group?.status?.domain !== undefined,
  );
  return { ...claim.spec.nodeSelector, ...domainOf(domains.at(-1)) };
}

export function covers(claim: Json, pod: Json): boolean {
  const { phase, attachedTo } = claim?.status ?? {};
  return phase === 'Attached' && attachedTo?.podUID === pod.metadata.uid;
}

/** The VMI that owns a pod, or else the pod itself. */
export function consumerOf(history: History, pod: Json): Json {
  if (pod.metadata.labels?.['kubevirt.io/migrationJobUID']) return undefined;
  const owner = pod.metadata.ownerReferences?.find(
    (o: Json) => o.controller && o.kind === 'VirtualMachineInstance',
  );
  return owner ? history.last(owner.uid) : pod;
}

/** The keys of the claims that a consumer or a VirtualMachine names. */
export function setOf(object: Json): string[] {
  if (object && !sets.has(object)) sets.set(object, readSet(object));
  return sets.get(object) ?? [];
}

const sets = new WeakMap<object, string[]>();

function readSet(object: Json): string[] {
  const isVm = object.kind === 'VirtualMachine';
  const text = annotation(isVm ? { metadata: object.spec.template?.metadata ?? {} } : object, 'claims');
  if (!text) return [];
  const { namespace, name, labels, annotations } = object.metadata;
  const replica = labels?.['apps.kubernetes.io/pod-index'] ?? annotations?.[JOB_INDEX] ?? labels?.[JOB_INDEX];
  return JSON.parse(text).flatMap((entry: Json, index: number) => {
    if (entry.claimTemplate) return isVm ? [] : [`${namespace}/${templateClaimName(name, index)}`];
    return [`${namespace}/${entry.claim ?? `${entry.claimPerReplica}-${replica}`}`];
  });
}

/** The VirtualMachines, VMIs and pods that name a claim. */
export function namersOf(history: History, claim: Json): Json[] {
  const kinds = ['VirtualMachine', 'VirtualMachineInstance', 'Pod'];
  return kinds.flatMap((kind) => history.all(kind)).filter((object) => setOf(object).includes(keyOf(claim)));
}

export const readiness = (node: Json): Json =>
  node.status?.conditions?.find(({ type }: Json) => type === 'Ready');
export const isReady = (node: Json) => readiness(node)?.status === 'True';
export const inMaintenance = (node: Json, now: number) =>
  Date.parse(annotation(node, 'maintenance-until') ?? '') > now;

export function serves(node: Json, { spec }: Json): boolean {
  return (
    node?.status?.allocatable?.[spec.source.devicePlugin.resourceName] !== undefined &&
    hasLabels(node, spec.nodeSelector)
  );
}

export const hasLabels = (node: Json, selector: Json = {}) =>
  Object.entries(selector).every(([key, value]) => node?.metadata.labels?.[key] === value);

export function isEligible(node: Json, gpuClass: Json, now: number): boolean {
  if (!serves(node, gpuClass) || !isReady(node) || node.spec?.unschedulable || inMaintenance(node, now))
    return false;
  const tolerated = (taint: Json) =>
    gpuClass.spec.tolerations?.some(
      ({ key, operator, value, effect }: Json) =>
        (key || taint.key) === taint.key &&
        (effect || taint.effect) === taint.effect &&
        (operator === 'Exists' || (value ?? '') === (taint.value ?? '')),
    );
  return (node.spec?.taints ?? []).every(
    (taint: Json) => taint.effect === 'PreferNoSchedule' || MIRROR_TAINT.test(taint.key) || tolerated(taint),
  );
}
