import { createHash } from 'node:crypto';
import { isKubeletRefusal } from '../../../policy/claim/rejections.js';
import type { Constrained, OrdinaryPod, Pod, Vm, Vmi } from '../../../policy/model/consumer.js';
import { ANY_NODE } from '../../../policy/model/node-rules.js';
import { isEmpty, NO_UNITS } from '../../../policy/model/units.js';
import { BORROWS_AND_CLAIMS } from '../../../policy/plan/requests.js';
import type { ObjectMeta } from '../../kube/objects.js';
import { asksToBorrow, keepsOthersOut } from '../borrower.js';
import { parseClaims } from '../claims-annotation.js';
import { hostUnits, podRequests } from '../host-resources.js';
import { ANNOTATION, LABEL, SCHEDULING_GATE } from '../keys.js';
import { VMIS, VMS } from '../kinds.js';
import { rulesOf } from '../last-run.js';
import { templateClaimName } from '../names.js';
import type { Pod as PodObject, PodSpec, VmiObject, VmiSpec, VmObject } from '../objects.js';
import { ourPin, ownTerms } from '../pin.js';
import { podUnits } from '../pod-units.js';
import { controllerOf, identityOf, NO_LABELS, NONE, timeOf } from './identity.js';

type NamedClaims = Pick<Pod, 'claimRefs' | 'malformed'>;

const NO_CLAIMS: NamedClaims = { claimRefs: undefined, malformed: undefined };
const UNCONSTRAINED: Constrained = { rules: ANY_NODE, volumes: NONE, requests: NO_UNITS };

/**
 * Undefined for a pod that can never matter to us. `earlier` is our last view of the same pod: once it is
 * bound, editing its annotation or its owners changes nothing.
 */
export function podView(object: PodObject, arrival: number, earlier?: Pod): Pod | undefined {
  const { metadata = {}, spec } = object;
  const { annotations = {} } = metadata;
  const units = podUnits(spec);
  const gates = spec?.schedulingGates ?? NONE;
  const gated = gates.some((gate) => gate.name === SCHEDULING_GATE);
  if (!earlier && !gated && isEmpty(units) && !(ANNOTATION.claims in annotations)) return undefined;
  const { vmi, isMigrationTarget, isReplica, claimRefs, malformed, borrows } =
    earlier?.node === undefined ? roleOf(object) : earlier;
  return {
    kind: 'pod',
    ...schedulingOf(object),
    ...needsOf(object),
    labels: (spec?.nodeName && !claimRefs && metadata.labels) || NO_LABELS,
    notAdmitted: admissionFailureOf(object),
    claimRefs,
    malformed,
    finished: isFinished(object),
    units,
    gated,
    gatedByOthers: gates.some((gate) => gate.name !== SCHEDULING_GATE),
    vmi,
    isMigrationTarget,
    isReplica,
    borrows,
    keepsOthersOut: borrows && keepsOthersOut(spec),
    deletion: deletionOf(metadata),
    boundByUs: ANNOTATION.boundBy in annotations,
    ...timesOf(object),
    ...identityOf(object, arrival),
  };
}

function needsOf(object: PodObject): Constrained & Pick<Pod, 'priority' | 'priorityClassName'> {
  const { spec } = object;
  return {
    rules: rulesOf(spec?.nodeSelector, ownTerms(object)),
    volumes: volumesOf(object),
    requests: podRequests(object),
    priority: spec?.priority ?? 0,
    priorityClassName: spec?.priorityClassName,
  };
}

function timesOf({ status = {} }: PodObject): Pick<Pod, 'scheduledAt' | 'finishedAt'> {
  const scheduled = status.conditions?.find(
    ({ type, status }) => type === 'PodScheduled' && status === 'True',
  );
  const ends =
    status.containerStatuses?.map(({ state }) => timeOf(state?.terminated?.finishedAt) ?? NaN) ?? [];
  return {
    scheduledAt: timeOf(scheduled?.lastTransitionTime),
    finishedAt: Math.max(0, ...ends) || undefined,
  };
}

function roleOf(
  object: PodObject,
): NamedClaims & Pick<Pod, 'vmi' | 'isMigrationTarget' | 'isReplica' | 'borrows'> {
  const { metadata = {} } = object;
  const controller = controllerOf(object);
  const vmi = controller?.kind === VMIS.kind ? { name: controller.name, uid: controller.uid } : undefined;
  const { claimRefs, malformed } = namedClaimsOf(metadata, vmi?.name ?? metadata.name);
  const isMigrationTarget = vmi !== undefined && LABEL.migrationTarget in (metadata.labels ?? {});
  const borrows = asksToBorrow(metadata) && !claimRefs;
  return {
    vmi,
    isMigrationTarget,
    isReplica: controller?.kind === 'ReplicaSet',
    claimRefs,
    malformed,
    borrows,
  };
}

function deletionOf({ deletionTimestamp, deletionGracePeriodSeconds = 0 }: ObjectMeta): Pod['deletion'] {
  const deadline = timeOf(deletionTimestamp);
  return deadline === undefined ? undefined : { deadline, grace: deletionGracePeriodSeconds * 1000 };
}

type Scheduling = Pick<
  Pod,
  'node' | 'nominated' | 'pin' | 'tolerations' | 'hasPreferences' | 'unschedulable'
>;

function schedulingOf(object: PodObject): Scheduling {
  const { spec, status } = object;
  const node = spec?.nodeName || undefined;
  const refused = status?.conditions?.find(
    ({ type, reason }) => type === 'PodScheduled' && reason === 'Unschedulable',
  );
  const waits = node === undefined;
  return {
    node,
    nominated: (waits && status?.nominatedNodeName) || undefined,
    pin: waits ? ourPin(object) : undefined,
    tolerations: (waits && spec?.tolerations) || NONE,
    hasPreferences: waits && spec !== undefined && hasPreferences(spec),
    unschedulable: waits && refused ? (refused.message ?? '') : undefined,
  };
}

/** For a pod that has no `podView`. Undefined unless it takes some of a node. */
export function ordinaryPodView(object: PodObject): OrdinaryPod | undefined {
  const { metadata, spec } = object;
  const requests = spec?.nodeName && !isFinished(object) ? podRequests(object) : NO_UNITS;
  const { uid = '', namespace = '' } = metadata ?? {};
  return isEmpty(requests)
    ? undefined
    : { uid, namespace, node: spec?.nodeName ?? '', priority: spec?.priority ?? 0, requests };
}

function isFinished({ status }: PodObject | VmiObject): boolean {
  return status?.phase === 'Succeeded' || status?.phase === 'Failed';
}

function admissionFailureOf({
  status: { phase, reason = '', message = '' } = {},
}: PodObject): string | undefined {
  return phase === 'Failed' && isKubeletRefusal(reason) ? `${reason}: ${message}` : undefined;
}

function volumesOf({ metadata, spec }: PodObject): readonly string[] {
  const names = (spec?.volumes ?? []).map(({ name, ephemeral, persistentVolumeClaim }) =>
    ephemeral ? `${metadata?.name ?? ''}-${name}` : persistentVolumeClaim?.claimName,
  );
  return names.length > 0 ? names.filter((name) => name !== undefined) : NONE;
}

function hasPreferences({ affinity = {}, topologySpreadConstraints }: PodSpec): boolean {
  const affinities = [affinity.nodeAffinity, affinity.podAffinity, affinity.podAntiAffinity];
  return (
    Boolean(topologySpreadConstraints?.length) ||
    affinities.some((each) => each?.preferredDuringSchedulingIgnoredDuringExecution?.length)
  );
}

/** Every VMI has a view: we must know that it names no claim before its pod may count as raw. */
export function vmiView(object: VmiObject, arrival: number): Vmi {
  const { metadata, spec, status = {} } = object;
  const running = status.phase === 'Scheduled' || status.phase === 'Running' || status.phase === 'Unknown';
  const named = namedClaimsOf(metadata, metadata?.name);
  const controller = controllerOf(object);
  return {
    kind: 'vmi',
    ...(named.claimRefs && !running ? constraintsOf(spec) : UNCONSTRAINED),
    ...named,
    finished: isFinished(object),
    running,
    activePods: Object.keys(status.activePods ?? {}),
    vm: controller?.kind === VMS.kind ? controller.name : undefined,
    ...identityOf(object, arrival),
  };
}

/** Undefined for a VirtualMachine that names no claim. */
export function vmView(object: VmObject, arrival: number): Vm | undefined {
  const { template, runStrategy, running, instancetype } = object.spec ?? {};
  const { claimRefs } = namedClaimsOf(template?.metadata, object.metadata?.name);
  if (!claimRefs) return undefined;
  const { rules, volumes, requests } = constraintsOf(template?.spec);
  const { cpu, memory, resources } = template?.spec?.domain ?? {};
  return {
    claimNames: claimRefs.filter((ref) => !ref.template).map((ref) => ref.name),
    restarts: runStrategy === 'Always' || runStrategy === 'RerunOnFailure' || running === true,
    rules,
    volumes,
    requests,
    template: {
      selectorKeys: Object.keys(rules.selector),
      affinity: digestOf(rules.required),
      volumes: digestOf(volumes),
      resources: digestOf([cpu, memory, resources, instancetype?.name]),
    },
    ...identityOf(object, arrival),
  };
}

function digestOf(part: unknown): string {
  return createHash('sha256').update(JSON.stringify(part)).digest('hex').slice(0, 8);
}

function namedClaimsOf(metadata: ObjectMeta | undefined, consumer = ''): NamedClaims {
  const parsed = parseClaims(metadata);
  if (!parsed) return NO_CLAIMS;
  if ('error' in parsed) return { claimRefs: NONE, malformed: parsed.error };
  if (asksToBorrow(metadata) && parsed.entries.length > 0)
    return { claimRefs: NONE, malformed: BORROWS_AND_CLAIMS };
  const claimRefs = parsed.entries.map((entry, index) =>
    'claim' in entry
      ? { name: entry.claim, template: undefined }
      : { name: templateClaimName(consumer, index), template: entry.template },
  );
  return claimRefs.length > 0 ? { claimRefs, malformed: undefined } : NO_CLAIMS;
}

function constraintsOf({ nodeSelector, affinity, domain, volumes = [] }: VmiSpec = {}): Constrained {
  const { memory = domain?.memory?.guest ?? 0, ...others } = domain?.resources?.requests ?? {};
  const pageSize = domain?.memory?.hugepages?.pageSize;
  return {
    requests: hostUnits({ ...others, [pageSize ? `hugepages-${pageSize}` : 'memory']: memory }),
    rules: rulesOf(
      nodeSelector,
      affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms,
    ),
    volumes: volumes.flatMap(
      (volume) => volume.persistentVolumeClaim?.claimName ?? volume.dataVolume?.name ?? [],
    ),
  };
}
