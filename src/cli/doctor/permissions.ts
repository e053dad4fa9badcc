import type { V1SubjectAccessReview } from '@kubernetes/client-node';
import * as kinds from '../../api/kinds.js';
import { some } from '../../insight/text/layout.js';
import type { KubeApi } from '../../kube/api.js';
import { LEASES } from '../../kube/lease-record.js';
import type { Kind, Raw, Ref } from '../../kube/objects.js';
import { TO_EVICT } from '../../server/permissions.js';
import { WORKLOADS } from '../../usage/kinds.js';
import { fault, type Finding, skipped, unless } from './finding.js';
import type { Installation } from '../cluster/installation.js';

const REVIEWS = kinds.clusterKind<Raw<V1SubjectAccessReview>>(
  'authorization.k8s.io/v1',
  'SubjectAccessReview',
);

interface Need extends Partial<Ref> {
  readonly verb: string;
  readonly kind: Kind;
  readonly subresource?: string;
}

const need = (kind: Kind, verbs: readonly string[], where: Omit<Need, 'kind' | 'verb'> = {}): Need[] =>
  verbs.map((verb) => ({ verb, kind, ...where }));

const WATCHED = [
  ...[kinds.NODES, kinds.PODS, kinds.NAMESPACES, kinds.RESOURCE_QUOTAS, kinds.VOLUMES, kinds.VOLUME_CLAIMS],
  ...[kinds.GPU_CLASSES, kinds.GPU_CLAIMS, kinds.GPU_NODES, kinds.DISRUPTION_BUDGETS, kinds.PRIORITY_CLASSES],
  ...[kinds.VMS, kinds.VMIS, kinds.KUBEVIRTS, kinds.HELM_RELEASES, WORKLOADS],
];

const EVICTING: readonly Need[] = TO_EVICT.map((action) => ({ kind: kinds.PODS, ...action }));

function needsOf({ lease, flag }: Installation): Need[] {
  const enforces = flag('mode').at(-1) !== 'observe';
  const unpins = enforces && flag('admission-gate').length > 0;
  return [
    ...WATCHED.flatMap((kind) => need(kind, ['list', 'watch'])),
    ...need(kinds.PODS, ['get', 'patch']),
    ...need(kinds.PODS, ['create'], { subresource: 'binding' }),
    ...need(kinds.GPU_CLAIMS, ['get', 'create', 'patch', 'delete']),
    ...need(kinds.GPU_CLAIMS, ['patch'], { subresource: 'status' }),
    ...need(kinds.GPU_CLAIM_GROUPS, ['get', 'list', 'watch']),
    ...need(kinds.GPU_CLAIM_GROUPS, ['patch'], { subresource: 'status' }),
    ...need(kinds.GPU_CLASSES, ['patch']),
    ...need(kinds.GPU_CLASSES, ['patch'], { subresource: 'status' }),
    ...need(kinds.RESOURCE_QUOTAS, ['patch'], { subresource: 'status' }),
    ...need(WORKLOADS, ['create', 'delete']),
    ...need(kinds.GPU_HISTORIES, ['get', 'list', 'watch', 'create', 'update', 'delete']),
    ...need(kinds.namespacedKind('v1', 'Event'), ['create']),
    ...(lease ? need(LEASES, ['get', 'update'], lease) : []),
    ...([...flag('guard-scale-down'), ...flag('evictions')].length > 0 ? need(kinds.NODES, ['patch']) : []),
    ...(unpins ? [...need(kinds.PODS, ['delete']), ...need(kinds.VMIS, ['delete'])] : []),
    ...(enforces && flag('evictions').length > 0 ? EVICTING : []),
  ];
}

/** Those of the needs that the installation's ServiceAccount is denied, in words. */
async function denied(api: KubeApi, installation: Installation, needs: readonly Need[]): Promise<string[]> {
  const { namespace, serviceAccount } = installation;
  const user = `system:serviceaccount:${namespace}:${serviceAccount}`;
  const groups = ['system:authenticated', 'system:serviceaccounts', `system:serviceaccounts:${namespace}`];
  const answers = await Promise.all(
    needs.map(async ({ kind, verb, subresource = '', namespace = '', name = '' }) => {
      const group = kind.apiVersion.split('/').at(-2) ?? '';
      const resourceAttributes = { group, resource: kind.plural, subresource, verb, namespace, name };
      const { status } = await api.create(REVIEWS, { spec: { user, groups, resourceAttributes } });
      return status?.allowed ? [] : [`${verb} ${kind.plural}${subresource && `/${subresource}`}`];
    }),
  );
  return [...new Set(answers.flat())];
}

export const ALLOW_EVICTIONS = 'Set the chart value evictions=true.';

export async function mayEvict(api: KubeApi, installation: Installation): Promise<boolean> {
  return (await denied(api, installation, EVICTING)).length === 0;
}

export async function checkPermissions(api: KubeApi, installation?: Installation): Promise<Finding[]> {
  if (!installation) return skipped('no Deployment runs gpu-ledger serve');
  const who = `ServiceAccount ${installation.namespace}/${installation.serviceAccount}`;
  const missing = await denied(api, installation, needsOf(installation));
  const fix = 'Upgrade the chart, which restores its roles and their bindings.';
  return unless(
    missing.length > 0 ? [fault(`${who} may not ${some(missing, 8)}`, fix)] : [],
    `${who} has what serve needs`,
  );
}
