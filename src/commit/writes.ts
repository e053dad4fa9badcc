// Every write of the engine, as a value. `writer.ts` sends them.
import { asksForChange } from '../../policy/claim/changes.js';
import { rejectionsOf } from '../../policy/claim/rejections.js';
import type { Claim } from '../../policy/model/claim.js';
import type { Cluster } from '../../policy/model/cluster.js';
import type { Consumer, Pod } from '../../policy/model/consumer.js';
import type { Group } from '../../policy/model/group.js';
import type { NodeView } from '../../policy/model/objects.js';
import type { Member } from '../../policy/model/request.js';
import { isStillTrue } from '../../policy/model/wait.js';
import { isChangeWait, type StatusChange, statusPatch, waitingOf } from '../api/claim-status.js';
import { type GroupStatus, groupStatusPatch } from '../api/group-status.js';
import { intervalsPatch } from '../api/intervals.js';
import { ANNOTATION, FINALIZER, RECLAIMING_TAINT } from '../api/keys.js';
import { memberClaim } from '../api/member-claim.js';
import type { GpuClaimObject, Node as NodeObject, Pod as PodObject } from '../api/objects.js';
import { templateClaim } from '../api/template-claim.js';
import { ApiError, hasStatus } from '../kube/api.js';
import { runToRecord } from './last-run.js';
import type { Store, Table, Target } from './store.js';

export interface Write {
  /** An object backs off from each of these apart. */
  readonly verb: 'place' | 'update' | 'delete' | 'nudge' | 'fence' | 'create';
  readonly table: Table;
  readonly object: Target;
  /** What tells it from another write to the same object. */
  readonly change: unknown;
  /** Set if it does not depend on the object's version. It is then harmless to repeat, and to land late. */
  readonly unconditional?: true;
  /** Set if it only puts one true cause of a wait in the place of another. */
  readonly isOptional?: boolean;
  /** What must be read or done before each attempt. */
  prepare?(store: Store, isWanted: () => boolean): Promise<unknown>;
  send(store: Store): Promise<unknown>;
  /** The event for a failure that lasts, in place of `WriteRefused`. */
  warning?(why: string): { readonly reason: string; readonly message: string };
}

export function tableOf(consumer: Pick<Consumer, 'kind'>): 'vmis' | 'pods' {
  return consumer.kind === 'vmi' ? 'vmis' : 'pods';
}

export function patch(table: Table, object: Target, body: object, change: unknown = body): Write {
  return {
    verb: 'update',
    table,
    object,
    change,
    send: (store) => store.patch(table, object, body, 'version'),
  };
}

/** Undefined when the status says all that already. In observe mode it also says that holds are not enforced. */
export function patchStatus(cluster: Cluster, claim: Claim, change: StatusChange): Write | undefined {
  const complete = {
    rejections: rejectionsOf(cluster, claim),
    lastRun: runToRecord(cluster, claim, change),
    ...change,
    // That a change is not granted stays said, whoever else has nothing to say.
    ...(change.waiting === null &&
      !change.grant &&
      !change.hold &&
      waitsForChange(cluster, claim) && { waiting: undefined }),
  };
  const body = statusPatch(claim, complete, cluster.now(), cluster.settings.mode === 'enforce');
  if (!body) return undefined;
  const isOptional = Boolean(
    change.waiting && isStillTrue(waitingOf(claim)?.reason ?? '', change.waiting.reason),
  );
  const status = { ...body.status, ...intervalsPatch(cluster, claim, body.status) };
  return {
    ...patch('claims', claim, { status }, complete),
    isOptional: isOptional && Object.keys(body.status).length === 1,
  };
}

/** Undefined when the status says all that already. */
export function patchGroup(cluster: Cluster, group: Group, next: GroupStatus): Write | undefined {
  const status = groupStatusPatch(group, next, cluster.now());
  const isOptional =
    next.phase === group.phase &&
    next.wait !== undefined &&
    isStillTrue(waitingOf(group)?.reason ?? '', next.wait.reason);
  return status && { ...patch('groups', group, { status }, next), isOptional };
}

function waitsForChange(cluster: Cluster, claim: Claim): boolean {
  return isChangeWait(waitingOf(claim)) && asksForChange(cluster, claim);
}

/** For intervals that no longer say what the claim does: they were merged, or an earlier release wrote since. */
export function patchIntervals(cluster: Cluster, claim: Claim): Write | undefined {
  const status =
    claim.intervals.length > 0 && !claim.deleting ? intervalsPatch(cluster, claim, {}) : undefined;
  return status && { ...patch('claims', claim, { status }, 'intervals'), isOptional: true };
}

export function setFinalizer(claim: Claim, present: boolean): Write {
  const others = claim.finalizers.filter((finalizer) => finalizer !== FINALIZER.claim);
  return patch('claims', claim, {
    metadata: { finalizers: present ? [...others, FINALIZER.claim] : others },
  });
}

/** It is conditional too, so a pod that was bound since we read it is kept. */
export function remove(table: Table, object: Target): Write {
  return { verb: 'delete', table, object, change: 'delete', send: (store) => store.delete(table, object) };
}

/** For a patch that is made from parts of the pod that the ledger does not keep. */
export function patchWholePod(pod: Pod, bodyOf: (object: PodObject) => object): Write {
  let whole: PodObject = {};
  return {
    verb: 'place',
    table: 'pods',
    object: pod,
    change: 'spec',
    prepare: async (store) => (whole = (await store.read('pods', pod)) ?? {}),
    send: (store) => store.patch('pods', pod, bodyOf(whole), 'version'),
  };
}

/** A merge patch replaces the whole list of taints, so this reads them first. */
export function setReclaimingTaint(node: NodeView, present: boolean): Write {
  let whole: NodeObject = {};
  const taints = (): object[] => [
    ...(whole.spec?.taints ?? []).filter(({ key }) => key !== RECLAIMING_TAINT.key),
    ...(present ? [RECLAIMING_TAINT] : []),
  ];
  return {
    verb: 'update',
    table: 'nodes',
    object: node,
    change: present,
    prepare: async (store) => (whole = (await store.read('nodes', node)) ?? {}),
    send: (store) =>
      store.patch('nodes', node, { spec: { taints: taints().length > 0 ? taints() : null } }, 'version'),
  };
}

/**
 * Bumps the resourceVersion, whatever it is, by changing an annotation. That makes kube-scheduler try a
 * refused pod again, and makes every conditional write that is still on its way conflict.
 */
export function bumpPod(verb: 'nudge' | 'fence', pod: Target): Write {
  const send = async (store: Store): Promise<void> => {
    const annotations = { [ANNOTATION.nudge]: store.stamp() };
    try {
      await store.patch('pods', pod, { metadata: { annotations } }, 'uid');
    } catch (error) {
      // Another object of that name refuses the UID, but an admission policy's refusal looks the same.
      const isReplaced =
        hasStatus(error, 409, 422) && (await store.read('pods', pod))?.metadata?.uid !== pod.uid;
      throw isReplaced ? new ApiError(404, 'NotFound', 'it has been replaced') : error;
    }
  };
  return { verb, table: 'pods', object: pod, change: verb, unconditional: true, send };
}

/** A tenant can leave no room for an annotation. But an older CRD drops `status.fence`, so that is tried next. */
export function fenceClaim(claim: Claim | Group): Write {
  const table = 'replicas' in claim ? 'groups' : 'claims';
  const send = async (store: Store): Promise<void> => {
    const stamp = store.stamp();
    try {
      await store.patch(table, claim, { status: { fence: stamp } }, 'version');
    } catch (error) {
      if (!hasStatus(error, 403, 422)) throw error;
      await store.patch(
        table,
        claim,
        { metadata: { annotations: { [ANNOTATION.fence]: stamp } } },
        'version',
      );
    }
  };
  return { verb: 'fence', table, object: claim, change: 'fence', send };
}

export function createTemplateClaim(consumer: Consumer, member: Member): Write {
  return createClaim(tableOf(consumer), consumer, templateClaim(consumer, member));
}

export function createMember(group: Group, name: string): Write {
  return createClaim('groups', group, memberClaim(group, name));
}

function createClaim(table: Table, owner: Consumer | Group, claim: GpuClaimObject): Write {
  const name = claim.metadata?.name ?? '';
  return {
    verb: 'create',
    table,
    object: owner,
    change: [name, claim.spec],
    unconditional: true,
    send: (store) =>
      store.create('claims', claim).catch(async (error: unknown) => {
        if (!hasStatus(error, 409) || !(await store.read('claims', { namespace: owner.namespace, name })))
          throw error;
      }),
    warning: (why) => ({ reason: 'ClaimMissing', message: `GPUClaim ${name} cannot be created: ${why}` }),
  };
}
