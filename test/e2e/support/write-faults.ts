import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { Pod } from '../../../src/api/objects.js';
import { claim, namespace } from '../../../src/sandbox/builders.js';
import { type Cluster, eventually } from './cluster.js';

/** The label of namespaces in which writes can be made to fail. */
export const FAULTY = { faulty: 'true' };

export interface Write {
  uid: string;
  namespace: string;
  operation: string;
  resource: { resource: string };
  subResource?: string;
  object: Pod;
  oldObject?: Pod;
}

export interface Fault {
  namespace: string;
  when(write: Write): boolean;
  /** How many more matching writes fail. */
  left: number;
  failed: number;
}

/** Makes the real API server refuse chosen writes, through a webhook on loopback. */
export async function startWriteFaults(cluster: Cluster) {
  const faults: Fault[] = [];
  const server = createServer(await cluster.authority.server(), async (request, response) => {
    // The API server hangs up when the writer is killed.
    const body = await json(request).catch(() => undefined);
    if (!body) return;
    const { request: write, ...review } = body as { request: Write };
    const fault = faults.find(
      (each) => each.namespace === write.namespace && each.left > 0 && each.when(write),
    );
    if (fault) Object.assign(fault, { left: fault.left - 1, failed: fault.failed + 1 });
    const answer = { uid: write.uid, allowed: !fault, status: { code: 403, message: 'injected fault' } };
    response
      .setHeader('content-type', 'application/json')
      .end(JSON.stringify({ ...review, response: answer }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cluster.signal.addEventListener('abort', () => server.close().closeAllConnections());

  const resources = ['gpuclaims', 'gpuclaims/status', 'pods', 'pods/binding'];
  const webhook = {
    name: 'faults.example.com',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    timeoutSeconds: 30,
    namespaceSelector: { matchLabels: FAULTY },
    rules: [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['CREATE', 'UPDATE'], resources }],
    clientConfig: {
      url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
      caBundle: Buffer.from(cluster.authority.cert).toString('base64'),
    },
  };
  const type = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration' };
  const configuration = { ...type, metadata: { name: 'faults' }, webhooks: [webhook] };
  await cluster.create(configuration, namespace('faults', FAULTY));

  const fail = (namespace: string, when: Fault['when'], left = 1) => {
    const fault = { namespace, when, left, failed: 0 };
    faults.push(fault);
    return fault;
  };
  // The API server takes up a new webhook in its own time.
  const probe = fail('faults', () => true);
  await eventually(async () => {
    await cluster.create(claim('probe', 1, { namespace: 'faults' })).catch(() => undefined);
    return probe.failed > 0;
  });
  return fail;
}
