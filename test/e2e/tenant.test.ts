// A ServiceAccount with rights in one namespace, against our built binary and a real control plane.
import { beforeAll, expect, test } from '@jest/globals';
import { quotaKey } from '../../src/api/keys.js';
import { namespacedKind } from '../../src/api/kinds.js';
import * as b from '../../src/sandbox/builders.js';
import { createAuthority } from '../../src/sandbox/certificates.js';
import { freePort } from '../../src/sandbox/ports.js';
import { eventually, useCluster } from './support/cluster.js';
import { CHART } from './support/release.js';
import { gpuLedger } from './support/run.js';

const RBAC = 'rbac.authorization.k8s.io';
const [own, other] = [{ namespace: 'acme' }, { namespace: 'secret' }];
const cluster = useCluster();
let token: string, kubeconfig: string, url: string;

const asTenant = (args, env = {}) => gpuLedger([...args, '--kubeconfig', kubeconfig], { env });
const answer = (pattern) => ({ code: 0, stdout: expect.stringMatching(pattern) });
const failure = (text) => ({ code: 1, stdout: '', stderr: expect.stringContaining(text) });

beforeAll(async () => {
  const roles = await cluster.helm([
    'template',
    'gpu-ledger',
    CHART,
    '--set',
    'scheduler.image.tag=v1.34.3',
    '-s',
    'templates/tenant-roles.yaml',
  ]);
  expect(await cluster.kubectl(['apply', '-f', '-'], roles.stdout)).toMatchObject({ code: 0 });
  const binding = (name) => ({
    apiVersion: `${RBAC}/v1`,
    kind: 'RoleBinding',
    metadata: { ...own, name },
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name },
    subjects: [{ kind: 'ServiceAccount', ...own, name: 'dev' }],
  });
  await cluster.create(
    ...[b.namespace('acme'), b.namespace('secret'), b.gpuClass(), b.node('n1', 4)],
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { ...own, name: 'dev' } },
    // No controller aggregates these two into `view` here.
    ...[binding('gpu-ledger-view'), binding('system:aggregate-to-view')],
    b.quota('acme', { [quotaKey('total')]: '6' }),
    ...[b.claim('secret-idle', 2, other), b.claim('train', 1, own), b.claim('big', 5, own)],
  );
  const request = { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenRequest', spec: {} };
  const accounts = namespacedKind('v1', 'ServiceAccount');
  token = (await cluster.api.post(accounts, { ...own, name: 'dev' }, 'token', request)).status.token;
  kubeconfig = cluster.kubeconfigFor(token);
});

/** Serves over TLS, on a port of its own. */
async function serveTls(name, { cert, key }, flags = []) {
  const address = `127.0.0.1:${await freePort()}`;
  const files = [
    `--tls-cert-file=${cluster.write(`${name}.crt`, cert)}`,
    `--tls-key-file=${cluster.write(`${name}.key`, key)}`,
  ];
  const serving = await cluster.serve([`--tls-listen=${address}`, ...files, ...flags], {
    port: await freePort(),
  });
  return { ...serving, tlsUrl: `https://${address}` };
}

beforeAll(async () => {
  const serving = await serveTls('own', await cluster.authority.server(['127.0.0.1']), ['--leader-elect']);
  url = serving.tlsUrl;
  await eventually(async () => {
    const get = async (path) => (await fetch(serving.url + path)).json();
    expect((await get('/ledger')).waiting).toMatchObject([{ object: 'claim/big' }]);
    expect(JSON.stringify(await get('/usage'))).toMatch(/acme.*secret/);
  });
});

test('status and explain answer from the namespace', async () => {
  const results = await Promise.all([
    asTenant(['status', '-n', 'acme']),
    asTenant(['explain', 'claim/big', '-n', 'acme']),
    asTenant(['status']),
    asTenant(['usage', '-n', 'acme']),
  ]);
  expect(results).toMatchObject([
    { ...answer(/claim\/big .* Capacity[^]*train +l40s +1 +Bound +n1[^]*total +1 +6[^]*l40s/), stderr: '' },
    answer(/Waits \(Capacity\)/),
    failure('give -n'),
    failure('with --url'),
  ]);
  expect(JSON.stringify(results)).not.toContain('secret');
});

test("each command answers over --url, with the kubeconfig's token and CA", async () => {
  // Not this month, which may have only just begun.
  const since = ['--from', '2025-01-01'];
  const commands = [['status'], ['explain', 'claim/big'], ['usage', ...since], ['history', ...since]];
  const results = await Promise.all(commands.map((args) => asTenant([...args, '-n', 'acme', '--url', url])));
  expect(results).toMatchObject([/train +l40s/, /Waits \(Capacity\)/, /acme +l40s/, /train/].map(answer));
  expect(JSON.stringify(results)).not.toContain('secret');
  expect(await asTenant(['status', '-n', 'secret', '--url', url])).toMatchObject(
    failure('needs the right to list gpuclaims in namespace secret'),
  );
});

test('a follower answers too, given a token, a CA and the name in its certificate', async () => {
  const authority = await createAuthority();
  const { tlsUrl } = await serveTls('follower', await authority.server(['ledger.svc']), ['--leader-elect']);
  const status = (flags, env = {}) => gpuLedger(['status', '-n', 'acme', '--url', tlsUrl, ...flags], { env });
  const trust = [
    '--certificate-authority',
    cluster.write('ca.pem', authority.cert),
    '--tls-server-name',
    'ledger.svc',
  ];
  expect(
    await Promise.all([
      status(trust, { GPU_LEDGER_TOKEN: token }),
      status([...trust, '--token-file', cluster.write('token', `\uFEFF${token}\r\n`)]),
      status(trust),
      status(['--kubeconfig', kubeconfig]),
      gpuLedger(['status', '-n', 'acme', '--token', token]),
    ]),
  ).toMatchObject([
    answer(/train/),
    answer(/train/),
    failure('needs a bearer token'),
    failure('--certificate-authority'),
    { stdout: '', stderr: expect.stringContaining('--token needs --url') },
  ]);
});
