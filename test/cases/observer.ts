import { ANNOTATION } from '../../src/api/keys.js';
import { GPU_CLAIMS, GPU_CLASSES, PODS, VMIS } from '../../src/api/kinds.js';
import { EVENTS } from '../../src/kube/events.js';
import type { Kind } from '../../src/kube/objects.js';
import { WORKLOADS } from '../../src/usage/kinds.js';
import type { Json } from '../support/api/json.js';
import type { ApiServer, Write } from '../support/api/server.js';
import { isOurs } from '../support/world.js';

const nameOf = (object: Json): string => object.metadata.name;
const annotationOf = (object: Json, key: string) => object?.metadata.annotations?.[key];
const conditionOf = (object: Json, type: string) =>
  object?.status?.conditions?.find((c: Json) => c.type === type);

/** Reads what happened from the API server's objects. A name is looked for in every namespace. */
export class Observer {
  constructor(readonly server: ApiServer) {}

  find(kind: Kind, name: string): Json {
    return this.server.list(kind).find((object) => nameOf(object) === name);
  }

  writes(kind: Kind, name?: string): Write[] {
    return this.server.writes.filter(
      (write) => write.kind.kind === kind.kind && (name === undefined || nameOf(write.object) === name),
    );
  }

  /** The pod of that name, or the newest of the VMI of that name. */
  podOf(name: string): Json {
    const uid = this.find(VMIS, name)?.metadata.uid;
    const isLauncher = ({ metadata }: Json) => uid && metadata.ownerReferences?.[0].uid === uid;
    return this.find(PODS, name) ?? this.server.list(PODS).findLast(isLauncher);
  }

  nodeOf(name: string): string | undefined {
    return this.podOf(name)?.spec.nodeName;
  }

  /** `on NODE`, `pinned to NODE`, `gone`, or `waiting`: gated, or refused by the scheduler. */
  stateOf(name: string): string {
    const pod = this.podOf(name);
    if (!pod) return 'gone';
    if (pod.spec.nodeName) return `on ${pod.spec.nodeName}`;
    const pin = annotationOf(pod, ANNOTATION.pinnedTo);
    if (pin) return `pinned to ${pin}`;
    return pod.spec.schedulingGates?.length || conditionOf(pod, 'PodScheduled') ? 'waiting' : 'not tried';
  }

  /** What the scheduler last told the pod's owner. */
  refusalOf(name: string): string | undefined {
    return conditionOf(this.podOf(name), 'PodScheduled')?.message;
  }

  /** A claim's status. */
  claim(name: string): Json {
    return this.find(GPU_CLAIMS, name)?.status;
  }

  /** Every claim, as `{ a: 'Attached on n1', b: 'Pending' }`. */
  claims(): Record<string, string> {
    const summary = ({ phase, nodeName }: Json = {}) => (nodeName ? `${phase} on ${nodeName}` : phase);
    return Object.fromEntries(
      this.server.list(GPU_CLAIMS).map((claim) => [nameOf(claim), summary(claim.status)]),
    );
  }

  condition(claim: string, type: 'Waiting' | 'Ready' | 'Startable' = 'Waiting'): Json {
    return conditionOf(this.find(GPU_CLAIMS, claim), type);
  }

  /** The reason of each claim that waits. */
  reasons(): Record<string, string> {
    const all = this.server
      .list(GPU_CLAIMS)
      .map((claim) => [nameOf(claim), conditionOf(claim, 'Waiting')?.reason]);
    return Object.fromEntries(all.filter(([, reason]) => reason));
  }

  /** The nodes that a claim has been on, in order. */
  pathOf(claim: string): string[] {
    const nodes = this.writes(GPU_CLAIMS, claim).flatMap(({ object }) => object.status?.nodeName ?? []);
    return nodes.filter((node, index) => node !== nodes[index - 1]);
  }

  /** The phases that a claim has been in, in order. */
  phasesOf(claim: string): string[] {
    const phases = this.writes(GPU_CLAIMS, claim).flatMap(({ object }) => object.status?.phase ?? []);
    return phases.filter((phase, index) => phase !== phases[index - 1]);
  }

  rejectedBy(claim: string): string[] {
    return (this.claim(claim).rejectedNodes ?? []).map(({ nodeName }: Json) => nodeName);
  }

  /** A class's status, with the types of its true conditions. */
  gpuClass(name = 'l40s'): Json {
    const { conditions = [], ...figures } = this.find(GPU_CLASSES, name).status ?? {};
    return {
      ...figures,
      conditions: conditions.filter((c: Json) => c.status === 'True').map((c: Json) => c.type),
    };
  }

  events(name: string): Json[] {
    return this.server.list(EVENTS).filter(({ involvedObject }) => involvedObject.name === name);
  }

  /** The reason of each Warning about an object of that name, once for each time that it was given. */
  warnings(name: string): string[] {
    return this.events(name).flatMap(({ type, reason, count }) =>
      type === 'Warning' ? Array(count).fill(reason) : [],
    );
  }

  records(): string[] {
    return this.server.list(WORKLOADS).map(nameOf).sort();
  }

  /** What has happened to a claim's usage record. */
  recordHistory(claim: string): string[] {
    return this.writes(WORKLOADS, `gpu-${claim}`).map(({ type }) => type);
  }

  nudges(pod: string): number {
    const nudge = (object: Json) => annotationOf(object, ANNOTATION.nudge);
    return this.writes(PODS, pod).filter(
      (write) => isOurs(write) && nudge(write.object) !== nudge(write.previous),
    ).length;
  }

  /** The pods and VMIs that gpu-ledger has deleted, as `pod of vm` and `VMI vm`. */
  deletions(): string[] {
    const deletes = ({ type, object, previous }: Write) =>
      !previous?.metadata.deletionTimestamp && (type === 'DELETED' || object.metadata.deletionTimestamp);
    const ours = (kind: Kind) => this.writes(kind).filter((write) => isOurs(write) && deletes(write));
    return [
      ...ours(PODS).map(
        ({ object }) => `pod of ${(object.metadata.ownerReferences?.[0] ?? object.metadata).name}`,
      ),
      ...ours(VMIS).map(({ object }) => `VMI ${nameOf(object)}`),
    ];
  }
}
