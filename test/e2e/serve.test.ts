import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import { GPU_CLAIMS, PODS } from '../../src/api/kinds.js';
import { listAll } from '../../src/kube/api.js';
import { LEASES } from '../../src/kube/lease.js';
import { claim, gpuClass, node, pod, resourceOf } from '../../src/sandbox/builders.js';
import { createAuthority } from '../../src/sandbox/certificates.js';
import { freePort } from '../../src/sandbox/ports.js';
import { extenderEntry, schedulerConfiguration } from '../../src/api/scheduler-configuration.js';
import { listen } from '../../src/server/listener.js';
import { startProxy } from '../chaos/proxy.js';
import { call } from '../server/client.js';
import { certificateFiles, replica } from '../server/replica.js';
import { eventually, useCluster } from './support/cluster.js';
import { gpuLedger } from './support/run.js';

const SERVICE = 'gpu-ledger.gpu-system.svc';
const RBAC = 'rbac.authorization.k8s.io';
const cluster = useCluster({
  crds: [],
  users: ['tenant', 'reader'].map((name) => ({ name, token: `${name}-token` })),
});

const nodeOf = async (name) => (await cluster.api.get(PODS, { namespace: 'default', name })).spec?.nodeName;

/** Creates a pod that no scheduler will take, and gives the call that binds it. */
async function unscheduled(name: string) {
  const { metadata } = await cluster.api.create(
    PODS,
    pod(name, { gpus: 1, spec: { schedulerName: 'none' } }),
  );
  return { PodName: name, PodNamespace: 'default', PodUID: metadata?.uid, Node: 'first' };
}

describe('starting up', () => {
  test('what keeps it from starting takes one line', async () => {
    const config = JSON.stringify({
      'current-context': 'c',
      contexts: [{ name: 'c', context: { cluster: 'c' } }],
      clusters: [{ name: 'c', cluster: { server: `https://127.0.0.1:${await freePort()}` } }],
    });
    const taken = new URL(cluster.server).host;
    for (const [flags, code, cause] of [
      [['--listen', '0.0.0.0:0'], 2, '--insecure'],
      [['--bucket-metrics-url', 'ftp://user:secret@localhost'], 2, '--bucket-metrics-url'],
      [['--kubeconfig', cluster.write('broken', '{')], 1, 'broken'],
      [['--kubeconfig', cluster.write('unreachable', config)], 1, 'cannot reach the API server'],
      [['--kubeconfig', cluster.kubeconfigFor('unknown')], 1, 'refuses our credentials'],
      [['--kubeconfig', cluster.kubeconfig, '--listen', taken], 1, `cannot listen on ${taken}`],
    ] as const) {
      const result = await gpuLedger(['serve', ...flags]);
      expect(result).toMatchObject({ code, stderr: expect.stringMatching(/^error: .*\n$/) });
      expect(result.stderr).toContain(cause);
      expect(result.stderr).not.toContain('secret');
    }
  });

  test('SIGTERM while waiting for a kind: exits with 0', async () => {
    const us = await cluster.serve([], { ready: false });
    await eventually(() => expect(us.output()).toMatch(/GPUClaim/i));
    expect(await us.stop('SIGTERM')).toEqual({ code: 0, signal: null });
  });

  test('our CRDs are missing: alive, not ready, says which; ready once they are installed', async () => {
    const us = await cluster.serve([], { ready: false });
    expect(await call(`${us.url}/readyz`)).toMatchObject({
      status: 503,
      text: expect.stringMatching(/GPUClaim/),
    });
    const early = await call(`${us.url}/filter`, { Pod: pod('early', { gpus: 1 }), NodeNames: ['first'] });
    expect(JSON.parse(early.text)).toEqual({ Error: expect.stringMatching(/./) });
    await cluster.install('gpu');
    await us.ready();
    await us.stop();
  });
});

test('kube-scheduler speaks HTTP/2, and follows the leader through a Service', async () => {
  const authority = await createAuthority();
  const files = certificateFiles(await authority.server([SERVICE]), authority.cert);
  let leader = 1;
  const forwarded = jest.fn(() => replicas[leader].tlsUrl);
  const replicas = await Promise.all(
    [0, 1].map((own) =>
      replica({
        files,
        decides: () => own === leader,
        leaderUrl: () => (own === leader ? undefined : forwarded()),
      }),
    ),
  );
  // Binds are never answered, so over HTTP/1.1 each would keep a connection to itself.
  for (const { bind } of replicas) bind.mockReturnValue(new Promise(() => undefined));
  let connections = 0;
  const service = await startProxy(() => Number(new URL(replicas[connections++ ? leader : 0].tlsUrl).port));
  const { cert, key } = await authority.client('scheduler');
  const tls = {
    caFile: files.clientCa,
    certFile: cluster.write('follows.crt', cert),
    keyFile: cluster.write('follows.key', key),
    serverName: SERVICE,
  };
  const resource = 'example.com/card';
  const url = `https://127.0.0.1:${service.port}`;
  await cluster.create(node('good-1', { [resource]: 100 }));
  const scheduler = await cluster.startScheduler({
    profiles: [{ schedulerName: 'follows' }],
    extenders: [{ ...extenderEntry({ url, resources: [resource], tls }), httpTimeout: '5m' }],
  });
  const binds = () => replicas.flatMap(({ bind }) => bind.mock.calls).length;
  async function schedule() {
    const count = binds() + 1;
    await cluster.create(
      pod(`card-${count}`, { gpus: { [resource]: 1 }, spec: { schedulerName: 'follows' } }),
    );
    await eventually(() => binds() === count);
  }

  for (leader of [1, 0]) {
    forwarded.mockClear();
    await schedule();
    expect(forwarded).toHaveBeenCalled();
    const before = [connections, forwarded.mock.calls.length];
    for (let more = 0; more < 4; more++) await schedule();
    expect([connections, forwarded.mock.calls.length]).toEqual(before);
  }
  await scheduler.stop();
  service.close();
  await cluster.kubectl(['delete', 'pods,nodes', '--all', '--force']);
});

describe('two replicas', () => {
  /** A stand-in for a Service: a fixed port that leads to one replica. */
  const service = { target: 0, sockets: new Set<Socket>() };
  const proxy = createServer((client) => {
    const upstream = connect(service.target, '127.0.0.1');
    for (const socket of [client, upstream])
      service.sockets.add(
        socket.on('error', () => undefined).on('close', () => [client.destroy(), upstream.destroy()]),
      );
    client.pipe(upstream).pipe(client);
  });
  let tlsFlags: string[];
  let anonymous: { ca: string; servername: string };
  let leader: Awaited<ReturnType<typeof startReplica>>;
  let follower: typeof leader;

  async function startReplica(flags: string[] = []) {
    const tlsPort = await freePort();
    const tlsUrl = `https://127.0.0.1:${tlsPort}`;
    const own = [`--tls-listen=127.0.0.1:${tlsPort}`, `--advertise-url=${tlsUrl}`];
    const us = await cluster.serve([...tlsFlags, ...own, ...flags], { port: await freePort() });
    return { ...us, tlsPort, tlsUrl };
  }

  const leads = async ({ url }) => JSON.parse((await call(`${url}/ledger`)).text).leader;

  async function addFollower() {
    await eventually(() => leads(leader));
    follower = await startReplica();
    service.target = follower.tlsPort;
    for (const socket of service.sockets) socket.destroy();
  }

  beforeAll(async () => {
    await cluster.install('gpu');
    await cluster.create(gpuClass(), node('first', 2));
    const authority = await createAuthority();
    const [serving, client] = [await authority.server([SERVICE]), await authority.client('scheduler')];
    const caFile = cluster.write('ca.crt', authority.cert);
    anonymous = { ca: authority.cert, servername: SERVICE };
    tlsFlags = [
      `--tls-cert-file=${cluster.write('tls.crt', serving.cert)}`,
      `--tls-key-file=${cluster.write('tls.key', serving.key)}`,
      `--client-ca=${caFile}`,
      '--leader-elect',
      '--lease-duration=8s',
    ];
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    const [certFile, keyFile] = [
      cluster.write('client.crt', client.cert),
      cluster.write('client.key', client.key),
    ];
    await cluster.startScheduler({
      podMaxBackoffSeconds: 1,
      ...schedulerConfiguration({
        url: `https://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
        resources: [resourceOf('l40s')],
        tls: { caFile, certFile, keyFile, serverName: SERVICE },
      }),
    });
    leader = await startReplica();
    await addFollower();
  });

  afterAll(() => {
    proxy.close();
    for (const socket of service.sockets) socket.destroy();
  });

  test('a replica that is not the leader is ready', async () => {
    expect((await call(`${follower.tlsUrl}/readyz`, undefined, anonymous)).status).toBe(200);
    expect(await leads(follower)).toBe(false);
  });

  test("no certificate, another CA's or a token gets 401 and changes nothing", async () => {
    const binding = await unscheduled('by-hand');
    const callers = [
      {},
      await cluster.authority.client('scheduler', ['system:masters']),
      { headers: { authorization: 'Bearer tenant-token' } },
      { headers: { authorization: `Bearer ${cluster.token}` } },
    ];
    for (const { tlsUrl } of [leader, follower])
      for (const caller of callers)
        expect((await call(`${tlsUrl}/bind`, binding, { ...anonymous, ...caller })).status).toBe(401);
    expect(await nodeOf('by-hand')).toBeUndefined();

    await eventually(async () => (await call(`${follower.url}/bind`, binding)).text === '{"Error":""}');
    expect(await nodeOf('by-hand')).toBe('first');
  });

  test('the ledger and the metrics need a token that RBAC allows', async () => {
    const type = { apiVersion: `${RBAC}/v1`, metadata: { name: 'reader' } };
    const role = { ...type, kind: 'ClusterRole', rules: [{ nonResourceURLs: ['/ledger'], verbs: ['get'] }] };
    const grant = {
      ...type,
      kind: 'ClusterRoleBinding',
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'reader' },
      subjects: [{ apiGroup: RBAC, kind: 'User', name: 'reader' }],
    };
    await cluster.create(role, grant);
    const get = async (path, token?) => {
      const headers = token ? { authorization: `Bearer ${token}` } : {};
      return (await call(follower.tlsUrl + path, undefined, { ...anonymous, headers })).status;
    };
    await eventually(async () => expect(await get('/ledger', 'reader-token')).toBe(200));
    expect(await get('/metrics', 'reader-token')).toBe(403);
    expect(await get('/metrics', cluster.token)).toBe(200);
    for (const path of ['/ledger', '/explain', '/metrics'])
      expect([await get(path), await get(path, 'junk'), await get(path, 'tenant-token')]).toEqual([
        401, 401, 403,
      ]);
  });

  test('SIGTERM finishes the bind under way, refuses a new one, and hands over', async () => {
    // A webhook on Bindings keeps one at the API server for as long as we like.
    const { promise: released, resolve: release } = deferred();
    const seen: string[] = [];
    const pem = { ...(await cluster.authority.server()), ca: [] };
    const hook = await listen(
      async (request, response) => {
        const review = (await json(request)) as { request: { name: string; uid: string } };
        seen.push(review.request.name);
        if (review.request.name === 'under-way') await released;
        response.setHeader('content-type', 'application/json');
        response.end(JSON.stringify({ ...review, response: { uid: review.request.uid, allowed: true } }));
      },
      {
        address: { host: '127.0.0.1', port: 0 },
        certificates: { current: () => ({ pem, name: undefined }), onChange: () => undefined },
      },
    );
    const webhook = {
      name: 'slow.example.com',
      clientConfig: { url: hook.url, caBundle: btoa(cluster.authority.cert) },
      rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods/binding'] }],
      matchConditions: [{ name: 'ours', expression: "request.name in ['probe', 'under-way']" }],
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      timeoutSeconds: 30,
    };
    const type = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'MutatingWebhookConfiguration' };
    await cluster.create({ ...type, metadata: { name: 'slow' }, webhooks: [webhook] } as object);
    await eventually(async () => {
      const probe = { metadata: { name: 'probe' }, target: { name: 'first' } };
      await cluster.api
        .post(PODS, { namespace: 'default', name: 'probe' }, 'binding', probe)
        .catch(() => null);
      return seen.includes('probe');
    });

    const [underWay, late] = [await unscheduled('under-way'), await unscheduled('late')];
    const reply = call(`${leader.url}/bind`, underWay);
    await eventually(() => seen.includes('under-way'));
    const lease = async () =>
      (await cluster.api.get(LEASES, { namespace: 'default', name: 'gpu-ledger' })).spec;
    const holder = (await lease())?.holderIdentity;
    leader.kill('SIGTERM');
    await eventually(async () => (await call(`${leader.url}/readyz`)).text === 'stopping\n');
    expect((await call(`${leader.url}/bind`, late)).text).toContain('stopping');
    // It goes on renewing the Lease for as long as the bind takes.
    const renewed = (await lease())?.renewTime;
    await eventually(async () => (await lease())?.renewTime !== renewed);
    expect((await lease())?.holderIdentity).toBe(holder);
    release();
    expect((await reply).text).toBe('{"Error":""}');
    expect(await leader.exited).toEqual({ code: 0, signal: null });
    expect(await nodeOf('under-way')).toBe('first');
    await hook.close();
    leader = follower;
    await addFollower();
  });

  test.each(['SIGTERM', 'SIGKILL', 'SIGSTOP'] as const)(
    'the scheduler binds over mutual TLS through a follower, and %s to the leader overbooks nothing',
    async (signal) => {
      const round = signal.toLowerCase();
      const nodes = [0, 1, 2, 3].map((index) => `${round}-${index}`);
      const labels = { round };
      const order = (index) => claim(`${round}-${index}`, 2, { labels });
      const raw = (index) => pod(`${round}-${index}`, { gpus: 1, labels });
      const taken = async () => {
        const selection = { labelSelector: `round=${round}` };
        const claims = await listAll(cluster.api, GPU_CLAIMS, selection);
        const pods = await listAll(cluster.api, PODS, selection);
        return nodes.map(
          (name) =>
            2 * claims.filter(({ status }) => status?.phase === 'Bound' && status.nodeName === name).length +
            pods.filter(({ spec }) => spec?.nodeName === name).length,
        );
      };
      await eventually(() => leads(leader));
      await cluster.create(...nodes.map((name) => node(name, 8)), order(0), raw(0));
      await eventually(() => nodeOf(`${round}-0`).then(Boolean));

      // 44 units are wanted and there are 32.
      for (let index = 1; index < 32; index++) {
        await cluster.create(raw(index), ...(index < 6 ? [order(index)] : []));
        if (index === 5) leader.kill(signal);
      }
      await eventually(() => leads(follower));
      leader.kill('SIGCONT');
      await eventually(async () => expect(await taken()).toEqual([8, 8, 8, 8]), { timeout: 120_000 });
      if (signal === 'SIGSTOP') await eventually(async () => !(await leads(leader)));
      await leader.stop('SIGTERM');
      expect(await taken()).toEqual([8, 8, 8, 8]);

      // What still waits would take the next round's nodes.
      const leftovers = await cluster.kubectl([
        'delete',
        'pods',
        '--field-selector=spec.nodeName=',
        '--wait=false',
      ]);
      expect(leftovers.code).toBe(0);
      for (const { metadata, status } of await listAll(cluster.api, GPU_CLAIMS))
        if (status?.phase !== 'Bound') await cluster.api.delete(GPU_CLAIMS, { name: '', ...metadata });
      leader = follower;
      if (signal !== 'SIGSTOP') await addFollower();
    },
  );
});

function deferred() {
  let resolve!: () => void;
  return { promise: new Promise<void>((done) => (resolve = done)), resolve };
}
