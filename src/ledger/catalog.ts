import { type Claim, isGranted } from '../../policy/model/claim.js';
import type { ClaimIndex, Objects, PodIndex } from '../../policy/model/cluster.js';
import {
  claimKeysOf,
  consumerId,
  isWaiting,
  placeOf,
  type Pod,
  type Vm,
  type Vmi,
} from '../../policy/model/consumer.js';
import type { Group } from '../../policy/model/group.js';
import type { NodeSelectorTerm } from '../../policy/model/node-rules.js';
import type {
  Budget,
  DisruptionBudget,
  GpuClass,
  NamespaceView,
  NodeView,
  PriorityClass,
  Quota,
  VolumeClaim,
} from '../../policy/model/objects.js';
import { waitsForRoom } from '../../policy/model/wait.js';
import type { Inventory } from '../api/views/node.js';
import { Table } from './table.js';

/** A table for each kind that we watch. `Objects` says what each index means. */
export class Catalog implements Objects {
  readonly nodes = new Table<NodeView>({});
  readonly inventories = new Table<Inventory>({});
  readonly classes = new Table<GpuClass, 'resource'>({ resource: (gpuClass) => gpuClass.resource });
  readonly claims = new Table<Claim, ClaimIndex>({
    uid: (claim) => claim.uid,
    node: (claim) => claim.node,
    class: (claim) => claim.className,
    lost: (claim) => (claim.phase === 'Lost' ? claim.className : undefined),
    granted: (claim) => (isGranted(claim) ? claim.namespace : undefined),
    namespace: (claim) => claim.namespace,
    pod: (claim) => claim.attachedTo?.podUid,
    consumer: (claim) => claim.attachedTo && consumerId(claim.namespace, claim.attachedTo),
    moving: (claim) => claim.move?.members.map((member) => member.uid),
    waiting: (claim) => (waitsForRoom(claim) ? claim.className : undefined),
    positioned: (claim) => (claim.queuePosition === undefined ? undefined : 'any'),
    group: (claim) => claim.group && (claim.group.uid ?? ''),
  });
  readonly groups = new Table<Group, 'class' | 'namespace'>({
    class: (group) => group.className,
    namespace: (group) => group.namespace,
  });
  readonly pods = new Table<Pod, PodIndex>({
    uid: (pod) => pod.uid,
    node: placeOf,
    // One list for all nodes: few pods are nominated at a time, and a request wants them all.
    nominated: (pod) => (pod.nominated === undefined || pod.finished ? undefined : 'any'),
    borrower: (pod) => (pod.borrows && !pod.finished ? pod.node : undefined),
    vmi: (pod) => pod.vmi?.uid,
    claim: claimKeysOf,
    unschedulable: (pod) =>
      pod.unschedulable !== undefined && isWaiting(pod) ? Object.keys(pod.units) : undefined,
  });
  readonly vmis = new Table<Vmi, 'claim'>({ claim: claimKeysOf });
  readonly vms = new Table<Vm, 'claim'>({ claim: claimKeysOf });
  readonly namespaces = new Table<NamespaceView>({});
  readonly quotas = new Table<Quota, 'scope'>({ scope: (budget) => budget.scope });
  readonly tenants = new Table<Budget, 'scope'>({ scope: (budget) => budget.scope });
  readonly volumeClaims = new Table<VolumeClaim>({});
  readonly volumes = new Table<readonly NodeSelectorTerm[]>({});
  readonly permits = new Table<readonly string[]>({});
  readonly disruptionBudgets = new Table<DisruptionBudget, 'namespace'>({
    namespace: (budget) => budget.namespace,
  });
  readonly priorityClasses = new Table<PriorityClass>({});
}

/** The view that the ledger keeps of each kind. */
export type Views = { [K in keyof Catalog]: NonNullable<ReturnType<Catalog[K]['get']>> };
