import { generateKeyPairSync } from 'node:crypto';
import type { Credentials } from './certificates.js';
import type { Workspace } from './workspace.js';

/** Someone whom the API server knows by a static token. */
export interface User {
  readonly name: string;
  readonly token: string;
  readonly groups?: readonly string[];
}

export function etcdFlags(folder: string, clientPort: number, peerPort: number): string[] {
  const client = `http://127.0.0.1:${clientPort}`;
  const peer = `http://127.0.0.1:${peerPort}`;
  return [
    `--data-dir=${folder}/etcd`,
    `--listen-client-urls=${client}`,
    `--advertise-client-urls=${client}`,
    `--listen-peer-urls=${peer}`,
    `--initial-advertise-peer-urls=${peer}`,
    `--initial-cluster=default=${peer}`,
    '--unsafe-no-fsync',
    '--logger=zap',
    '--log-level=error',
    // A single member waits out one election before it serves.
    '--heartbeat-interval=20',
    '--election-timeout=200',
  ];
}

/** Writes the API server's keys and tokens into the workspace, and returns the flags that name them. */
export function apiServerFlags(
  workspace: Pick<Workspace, 'write'>,
  server: { etcdPort: number; serving: Credentials; users: readonly User[] },
): string[] {
  const signingKey = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey;
  const signingKeyFile = workspace.write(
    'service-accounts.key',
    signingKey.export({ type: 'sec1', format: 'pem' }).toString(),
  );
  const tokens = server.users.map(({ token, name, groups = [] }) =>
    [token, name, name, ...(groups.length > 0 ? [`"${groups.join(',')}"`] : [])].join(','),
  );
  return [
    `--etcd-servers=http://127.0.0.1:${server.etcdPort}`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    '--endpoint-reconciler-type=none',
    `--tls-cert-file=${workspace.write('kube-apiserver.crt', server.serving.cert)}`,
    `--tls-private-key-file=${workspace.write('kube-apiserver.key', server.serving.key)}`,
    `--token-auth-file=${workspace.write('tokens.csv', tokens.join('\n'))}`,
    '--authorization-mode=RBAC',
    `--service-account-key-file=${signingKeyFile}`,
    `--service-account-signing-key-file=${signingKeyFile}`,
    '--service-account-issuer=https://kubernetes.default.svc',
    '--service-cluster-ip-range=10.96.0.0/16',
    // No controller makes default ServiceAccounts here, or lifts the taint that a new node would get.
    '--disable-admission-plugins=ServiceAccount,TaintNodesByCondition',
  ];
}

export function kubeconfigText(server: string, ca: string, token: string): string {
  const cluster = { server, 'certificate-authority-data': Buffer.from(ca).toString('base64') };
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'sandbox', cluster }],
    users: [{ name: 'sandbox', user: { token } }],
    contexts: [{ name: 'sandbox', context: { cluster: 'sandbox', user: 'sandbox' } }],
    'current-context': 'sandbox',
  };
  return JSON.stringify(config, undefined, 2);
}
