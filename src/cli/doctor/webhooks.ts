import type * as k8s from '@kubernetes/client-node';
import { clusterKind, namespacedKind } from '../../api/kinds.js';
import { counted } from '../../insight/text/layout.js';
import { type KubeApi, listAll, unlessMissing } from '../../kube/api.js';
import { keyOf, type Raw } from '../../kube/objects.js';
import { SERVICES } from '../../usage/kinds.js';
import { fault, type Finding, skipped, unless, warning } from './finding.js';
import { type Installation, OURS } from '../cluster/installation.js';

export type Webhook = Raw<k8s.V1ValidatingWebhook>;

const CONFIGURATIONS = ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration'].map((kind) =>
  clusterKind<Raw<k8s.V1ValidatingWebhookConfiguration>>('admissionregistration.k8s.io/v1', kind),
);
const ENDPOINT_SLICES = namespacedKind<Raw<k8s.V1EndpointSlice>>('discovery.k8s.io/v1', 'EndpointSlice');

export async function listWebhooks(api: KubeApi): Promise<Webhook[]> {
  const lists = await Promise.all(CONFIGURATIONS.map((kind) => listAll(api, kind, OURS)));
  return lists.flat().flatMap(({ webhooks }) => webhooks ?? []);
}

export async function checkWebhooks(api: KubeApi, installation?: Installation): Promise<Finding[]> {
  const webhooks = await listWebhooks(api);
  if (webhooks.length === 0) {
    const message = 'no webhook is registered, so a VM that names only claims boots with no GPU';
    return installation
      ? [warning(message, 'Upgrade the chart, which restores admission.')]
      : skipped('none is registered');
  }
  const services = new Map(
    webhooks.flatMap(({ clientConfig: { service } }) =>
      service ? [[keyOf(service), service] as const] : [],
    ),
  );
  const problems = await Promise.all([...services.values()].map((service) => unreachable(api, service)));
  return unless(problems.flat(), `${counted(webhooks.length, 'webhook')}, with a Service that has endpoints`);
}

async function unreachable(api: KubeApi, ref: { namespace: string; name: string }): Promise<Finding[]> {
  const { namespace, name } = ref;
  const refused = (why: string): string => `new GPU pods and VMIs are refused: Service ${keyOf(ref)} ${why}`;
  const service = await unlessMissing(api.get(SERVICES, ref));
  if (!service)
    return [fault(refused('is missing'), 'Upgrade the chart, or delete its webhook configurations.')];
  if (service.spec?.type === 'ExternalName') return [];
  const labelSelector = `kubernetes.io/service-name=${name}`;
  const slices = await listAll(api, ENDPOINT_SLICES, { namespace, labelSelector });
  // A slice with no endpoints has null there, whatever its type says.
  const endpoints = slices.flatMap((slice) => (slice.endpoints as k8s.V1Endpoint[] | null) ?? []);
  return endpoints.some(({ conditions }) => conditions?.ready !== false)
    ? []
    : [
        fault(
          refused('has no ready endpoint'),
          `Find out why no replica is ready: kubectl -n ${namespace} get pods`,
        ),
      ];
}
