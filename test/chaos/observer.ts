import * as kinds from '../../src/api/kinds.js';
import type { KubeApi, WatchEvent } from '../../src/kube/api.js';
import { keyOf, type Kind } from '../../src/kube/objects.js';
import { messageOf } from '../../src/runtime/runtime.js';
import { WORKLOADS } from '../../src/usage/kinds.js';
import type { Change } from '../checker/checker.js';
import type { Json } from '../support/api/json.js';

const { NODES, PODS, NAMESPACES, RESOURCE_QUOTAS, GPU_CLASSES, GPU_CLAIMS, VMS, VMIS } = kinds;
const OBSERVED: Kind[] = [
  NODES,
  PODS,
  NAMESPACES,
  RESOURCE_QUOTAS,
  GPU_CLASSES,
  GPU_CLAIMS,
  kinds.GPU_CLAIM_GROUPS,
  VMS,
  VMIS,
  WORKLOADS,
  kinds.GPU_HISTORIES,
];

/** Every change to the kinds that the checker reads. Unlike an informer, it may never list again. */
export interface Observer {
  readonly changes: readonly Change[];
  /** A watch that failed has lost history, and the run then proves nothing. */
  readonly problems: readonly string[];
  all(kind: Kind): Json[];
  get(kind: Kind, key: string): Json;
}

/** The churn deletes a pod with its own grace and kubelet with none, and either may come just after our mark. */
export function isEviction({ kind, metadata, spec, status }: Json): boolean {
  return (
    kind === 'Pod' &&
    ![undefined, 0, spec.terminationGracePeriodSeconds].includes(metadata.deletionGracePeriodSeconds) &&
    Boolean(status.conditions?.some(({ reason }: Json) => reason === 'GPUsReclaimed'))
  );
}

export async function observe(api: KubeApi, signal: AbortSignal): Promise<Observer> {
  const changes: Change[] = [];
  const problems: string[] = [];
  const tables = new Map(OBSERVED.map((kind) => [kind, new Map<string, Json>()]));

  function note(kind: Kind, { type, object }: WatchEvent<Json>): void {
    if (type === 'BOOKMARK') return;
    object.kind = kind.kind;
    delete object.metadata.managedFields;
    changes.push({
      type,
      object,
      at: Date.now(),
      ...(type === 'MODIFIED' && isEviction(object) && { ours: true }),
    });
    if (type === 'DELETED') tables.get(kind)!.delete(keyOf(object.metadata));
    else tables.get(kind)!.set(keyOf(object.metadata), object);
  }

  async function follow(kind: Kind, from: string): Promise<void> {
    let resourceVersion = from;
    while (!signal.aborted) {
      await api.watch(kind, { resourceVersion, signal }, (event) => {
        resourceVersion = event.object.metadata!.resourceVersion!;
        note(kind, event);
      });
    }
  }

  for (const kind of OBSERVED) {
    const { items, resourceVersion } = await api.list(kind);
    for (const object of items) note(kind, { type: 'ADDED', object });
    follow(kind, resourceVersion).catch((error) => {
      if (!signal.aborted)
        problems.push(`inconclusive: the checker's watch of ${kind.plural} failed: ${messageOf(error)}`);
    });
  }
  return {
    changes,
    problems,
    all: (kind) => [...tables.get(kind)!.values()],
    get: (kind, key) => tables.get(kind)!.get(key),
  };
}
