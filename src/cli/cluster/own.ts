// Where `status` and `explain` get their ledger when the caller has rights in one namespace only.
import { DEFAULT_SETTINGS } from '../../../policy/model/settings.js';
import { quotaView } from '../../api/budgets.js';
import * as kinds from '../../api/kinds.js';
import { claimView, classView } from '../../api/views/claim.js';
import { podView, vmiView, vmView } from '../../api/views/consumer.js';
import { groupView } from '../../api/views/group.js';
import { namespaceView } from '../../api/views/surroundings.js';
import { emptyLedger, type Own } from '../../insight/tenant/own.js';
import { hasStatus, type KubeApi, listAll } from '../../kube/api.js';
import { type EventObject, EVENTS } from '../../kube/events.js';
import { keyOf, type Kind, type KubeObject } from '../../kube/objects.js';
import type { Views } from '../../ledger/catalog.js';
import { listIfServed } from './lists.js';

const SHORT_NAMES: Readonly<Record<string, string>> = {
  GPUClaim: 'claim',
  GPUClaimGroup: 'group',
  VirtualMachineInstance: 'vmi',
};

/** Whether the API server refuses the caller the nodes, or the claims of all namespaces. */
export async function isTenant(api: KubeApi): Promise<boolean> {
  const answers = await Promise.allSettled([
    api.list(kinds.NODES, { limit: 1 }),
    api.list(kinds.GPU_CLAIMS, { limit: 1 }),
  ]);
  return answers.some((answer) => answer.status === 'rejected' && hasStatus(answer.reason, 403));
}

/** The claims and the classes are needed. Of any other kind that is refused, it says so on stderr and goes on. */
export async function readOwn(api: KubeApi, namespace: string): Promise<Own> {
  const { ledger, cluster } = emptyLedger(DEFAULT_SETTINGS, Date.now, true);
  const unread: string[] = [];
  const ifAllowed = <T extends KubeObject>(kind: Kind<T>, fieldSelector?: string): Promise<T[]> =>
    listIfServed(api, kind, { namespace, fieldSelector }).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      // RBAC refuses a kind that is not served too, and most clusters have no KubeVirt.
      if (!kind.apiVersion.startsWith('kubevirt.io/')) unread.push(kind.plural);
      return [];
    });
  const [claims, classes, groups, vmis, vms, pods, quotas, events, itself] = await Promise.all([
    listAll(api, kinds.GPU_CLAIMS, { namespace }),
    listAll(api, kinds.GPU_CLASSES),
    ifAllowed(kinds.GPU_CLAIM_GROUPS),
    ifAllowed(kinds.VMIS),
    ifAllowed(kinds.VMS),
    ifAllowed(kinds.PODS),
    ifAllowed(kinds.RESOURCE_QUOTAS),
    ifAllowed(EVENTS, 'type=Warning'),
    api.get(kinds.NAMESPACES, { name: namespace }).catch((error: unknown) => {
      if (!hasStatus(error, 403, 404)) throw error;
      return undefined;
    }),
  ]);
  const put = <T extends KubeObject, Table extends keyof Views>(
    table: Table,
    objects: readonly T[],
    view: (object: T, arrival: number) => Views[Table] | undefined,
  ): void => {
    for (const [arrival, object] of objects.entries())
      ledger.put(table, keyOf(object.metadata ?? {}), view(object, arrival));
  };
  put('classes', classes, classView);
  put('claims', claims, claimView);
  put('groups', groups, groupView);
  put('vmis', vmis, vmiView);
  put('vms', vms, vmView);
  put('pods', pods, podView);
  put('quotas', quotas, quotaView);
  // An entitlement that cannot be read is not reported as missing.
  ledger.put('namespaces', namespace, {
    ...namespaceView(itself ?? { metadata: { name: namespace } }),
    ...(!itself && { vgpuEntitled: true }),
  });
  if (unread.sort().length > 0)
    process.stderr.write(`warning: this leaves out ${unread.join(', ')}, which you may not list\n`);
  const rows = events.map(eventRow).sort((a, b) => a.time.localeCompare(b.time));
  return { namespace, cluster, events: rows, unread };
}

/** kube-scheduler's events have no `lastTimestamp`, and anyone who may write one can leave out the rest. */
function eventRow(event: Partial<EventObject>): Own['events'][number] {
  const { involvedObject, lastTimestamp, metadata, reason = '', message = '' } = event;
  const { kind = '', name = '', uid = '' } = involvedObject ?? {};
  const object = `${Object.hasOwn(SHORT_NAMES, kind) ? (SHORT_NAMES[kind] ?? '') : kind.toLowerCase()}/${name}`;
  return { time: lastTimestamp ?? metadata?.creationTimestamp ?? '', object, uid, reason, message };
}
