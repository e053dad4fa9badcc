// Stand-ins for Cozystack: objects in the shape that its charts render, and its webhook that names a scheduler.
import { once } from 'node:events';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { namespace, quota, vm } from '../../../src/sandbox/builders.js';
import type { Cluster } from './cluster.js';

const RBAC = 'rbac.authorization.k8s.io';
export const LEVELS = { robot: 'tenant', admin: 'tenant-admin', viewer: 'tenant-view' };

/** A tenant with a budget and a raw quota of 4, and a user at each level. */
export function tenantObjects(name: string) {
  const resources = ['gpu.cozystack.io/l40s', 'nvidia.com/L40S'];
  const keys = resources.flatMap((resource) => [`limits.${resource}`, `requests.${resource}`]);
  const roles = Object.entries(LEVELS).flatMap(([user, level]) => {
    const matchLabels = { [`rbac.cozystack.io/aggregate-to-${level}`]: 'true' };
    const apiVersion = `${RBAC}/v1`;
    return [
      {
        apiVersion,
        kind: 'ClusterRole',
        metadata: { name: level },
        aggregationRule: { clusterRoleSelectors: [{ matchLabels }] },
      },
      {
        apiVersion,
        kind: 'RoleBinding',
        metadata: { name: level, namespace: name },
        roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: level },
        subjects: [{ apiGroup: RBAC, kind: 'User', name: user }],
      },
    ];
  });
  return [
    namespace(name, { 'namespace.cozystack.io/host': 'acme.example.org' }),
    quota(name, Object.fromEntries(keys.map((key) => [key, '4'])), 'tenant-quota'),
    ...roles,
  ];
}

/** A VMInstance can list GPUs, but has no value for an annotation. */
export const vmInstance = (name: string, namespace: string, gpus = 0) =>
  vm(`vm-instance-${name}`, {
    namespace,
    gpus,
    labels: { 'app.kubernetes.io/instance': `vm-instance-${name}` },
  });

export function schedulerObjects(name: string, extenders: object[] = []) {
  const metadata = { name, namespace: 'kube-system' };
  const configuration = {
    kind: 'KubeSchedulerConfiguration',
    profiles: [{ schedulerName: name }],
    extenders,
  };
  const spec = {
    containers: [{ name, image: 'example' }],
    volumes: [{ name: 'config', configMap: { name } }],
  };
  const template = { metadata: { labels: { name } }, spec };
  return [
    { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { 'config.yaml': JSON.stringify(configuration) } },
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata,
      spec: { selector: { matchLabels: { name } }, template },
    },
  ];
}

/** Gives every pod the scheduler that `choose` names. By its name it is called after ours, as the real ones are. */
export async function assignSchedulers(cluster: Cluster, choose: () => string) {
  const server = createServer(await cluster.authority.server(), async (request, response) => {
    const review = await json(request);
    const operations = [{ op: 'add', path: '/spec/schedulerName', value: choose() }];
    const patch = Buffer.from(JSON.stringify(operations)).toString('base64');
    const answer = { uid: review.request.uid, allowed: true, patchType: 'JSONPatch', patch };
    response.end(JSON.stringify({ apiVersion: review.apiVersion, kind: review.kind, response: answer }));
  });
  await once(server.listen({ host: '127.0.0.1', port: 0, signal: cluster.signal }), 'listening');
  await cluster.create({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'MutatingWebhookConfiguration',
    metadata: { name: 'lineage' },
    webhooks: [
      {
        name: 'lineage.example.org',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        clientConfig: {
          url: `https://127.0.0.1:${server.address().port}`,
          caBundle: Buffer.from(cluster.authority.cert).toString('base64'),
        },
        rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: ['CREATE'] }],
      },
    ],
  });
}
