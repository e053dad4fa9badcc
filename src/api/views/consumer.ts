import type { Constrained, Pod, Vm, Vmi } from '../../../policy/model/objects.js';
import {
  ANY_NODE,
  type Labels,
  type NodeRules,
  type NodeSelectorTerm,
} from '../../../policy/model/node-rules.js';
import { isEmpty } from '../../../policy/model/units.js';
import type { ObjectMeta } from '../../kube/objects.js';
import { parseClaims } from '../claims-annotation.js';
import { ANNOTATION, LABEL, SCHEDULING_GATE } from '../keys.js';
import { VMIS, VMS } from '../kinds.js';
import { templateClaimName } from '../names.js';
import type { Pod as PodObject, PodSpec, VmiObject, VmiSpec, VmObject } from '../objects.js';
import { ourPin, ownTerms } from '../pin.js';
import { podUnits } from '../pod-units.js';
import { controllerOf, identityOf, NONE, timeOf } from './identity.js';

type NamedClaims = Pick<Pod, 'claimRefs' | 'malformed'>;

const NO_CLAIMS: NamedClaims = { claimRefs: undefined, malformed: undefined };
const UNCONSTRAINED: Constrained = { rules: ANY_NODE, volumes: NONE };

/**
 * Undefined for a pod that can never matter to us. `earlier` is our last view of the same pod: once it is
 * bound, editing its annotation or its owners changes nothing.
 */
export function podView(object: PodObject, arrival: number, earlier?: Pod): Pod | undefined {
  const { metadata = {}, spec, status = {} } = object;
  const { annotations = {} } = metadata;
  const units = podUnits(spec);
  const gated = spec?.schedulingGates?.some((gate) => gate.name === SCHEDULING_GATE) ?? false;
  if (!earlier && !gated && isEmpty(units) && !(ANNOTATION.claims in annotations)) return undefined;
  const { vmi, isMigrationTarget, isReplica, claimRefs, malformed } =
    earlier?.node === undefined ? roleOf(object) : earlier;
  return {
    kind: 'pod',
    ...schedulingOf(object),
    claimRefs,
    malformed,
    finished: status.phase === 'Succeeded' || status.phase === 'Failed',
    units,
    gated,
    gatedByOthers: spec?.schedulingGates?.some((gate) => gate.name !== SCHEDULING_GATE) ?? false,
    vmi,
    isMigrationTarget,
    isReplica,
    boundByUs: ANNOTATION.boundBy in annotations,
    ...timesOf(object),
    ...identityOf(object, arrival),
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

function roleOf(object: PodObject): NamedClaims & Pick<Pod, 'vmi' | 'isMigrationTarget' | 'isReplica'> {
  const { metadata = {} } = object;
  const controller = controllerOf(object);
  const vmi = controller?.kind === VMIS.kind ? { name: controller.name, uid: controller.uid } : undefined;
  const { claimRefs, malformed } = namedClaimsOf(metadata, vmi?.name ?? metadata.name);
  const isMigrationTarget = vmi !== undefined && LABEL.migrationTarget in (metadata.labels ?? {});
  return { vmi, isMigrationTarget, isReplica: controller?.kind === 'ReplicaSet', claimRefs, malformed };
}

type Scheduling = Constrained &
  Pick<Pod, 'node' | 'priority' | 'nominated' | 'pin' | 'hasPreferences' | 'unschedulable'>;

function schedulingOf(object: PodObject): Scheduling {
  const { spec, status } = object;
  const priority = spec?.priority ?? 0;
  if (spec?.nodeName) {
    return {
      rules: ANY_NODE,
      volumes: NONE,
      node: spec.nodeName,
      priority,
      nominated: undefined,
      pin: undefined,
      hasPreferences: false,
      unschedulable: undefined,
    };
  }
  const refused = status?.conditions?.find(
    ({ type, reason }) => type === 'PodScheduled' && reason === 'Unschedulable',
  );
  return {
    rules: rulesOf(spec?.nodeSelector, ownTerms(object)),
    volumes: volumesOf(object),
    node: undefined,
    priority,
    nominated: status?.nominatedNodeName || undefined,
    pin: ourPin(object),
    hasPreferences: spec !== undefined && hasPreferences(spec),
    unschedulable: refused && (refused.message ?? ''),
  };
}

function volumesOf({ metadata, spec }: PodObject): readonly string[] {
  const names = (spec?.volumes ?? []).map(({ name, ephemeral, persistentVolumeClaim }) =>
    ephemeral ? `${metadata?.name ?? ''}-${name}` : persistentVolumeClaim?.claimName,
  );
  return names.filter((name) => name !== undefined);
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
  const finished = status.phase === 'Succeeded' || status.phase === 'Failed';
  const running = status.phase === 'Scheduled' || status.phase === 'Running' || status.phase === 'Unknown';
  const named = namedClaimsOf(metadata, metadata?.name);
  const controller = controllerOf(object);
  return {
    kind: 'vmi',
    ...(named.claimRefs && !running ? constraintsOf(spec) : UNCONSTRAINED),
    ...named,
    finished,
    running,
    activePods: Object.keys(status.activePods ?? {}),
    vm: controller?.kind === VMS.kind ? controller.name : undefined,
    ...identityOf(object, arrival),
  };
}

/** Undefined for a VirtualMachine that names no claim. */
export function vmView(object: VmObject, arrival: number): Vm | undefined {
  const { template, runStrategy, running } = object.spec ?? {};
  const { claimRefs } = namedClaimsOf(template?.metadata, object.metadata?.name);
  if (!claimRefs) return undefined;
  return {
    claimNames: claimRefs.filter((ref) => !ref.template).map((ref) => ref.name),
    restarts: runStrategy === 'Always' || runStrategy === 'Once' || running === true,
    ...constraintsOf(template?.spec),
    ...identityOf(object, arrival),
  };
}

function namedClaimsOf(metadata: ObjectMeta | undefined, consumer = ''): NamedClaims {
  const parsed = parseClaims(metadata);
  if (!parsed) return NO_CLAIMS;
  if ('error' in parsed) return { claimRefs: NONE, malformed: parsed.error };
  const claimRefs = parsed.entries.map((entry, index) =>
    'claim' in entry
      ? { name: entry.claim, template: undefined }
      : { name: templateClaimName(consumer, index), template: entry.template },
  );
  return claimRefs.length > 0 ? { claimRefs, malformed: undefined } : NO_CLAIMS;
}

function constraintsOf({ nodeSelector, affinity, volumes = [] }: VmiSpec = {}): Constrained {
  return {
    rules: rulesOf(
      nodeSelector,
      affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms,
    ),
    volumes: volumes.flatMap(
      (volume) => volume.persistentVolumeClaim?.claimName ?? volume.dataVolume?.name ?? [],
    ),
  };
}

function rulesOf(selector: Labels | undefined, terms: readonly NodeSelectorTerm[] | undefined): NodeRules {
  return selector || terms ? { selector: selector ?? {}, required: terms ? [terms] : NONE } : ANY_NODE;
}
