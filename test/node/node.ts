// Starts a cluster of one real node in the namespaces that main.ts has made. Its processes end with them.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, openSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { NAMESPACES, NODES } from '../../src/api/kinds.js';
import { createApi } from '../../src/kube/transport.js';
import { stopper } from '../../src/runtime/process.js';
import { apiServerFlags, etcdFlags, kubeconfigText } from '../../src/sandbox/api-server.js';
import { createAuthority } from '../../src/sandbox/certificates.js';
import { eventually } from '../../src/sandbox/eventually.js';
import { findProgram } from '../../src/sandbox/programs/find.js';
import { run } from '../e2e/support/run.js';
import * as configuration from './configuration.js';
import { CARDS, devicePlugin, RESOURCE } from './device-plugin.js';
import { ADDRESS, entering, NODE, NODE_ROOT } from './namespaces.js';

const { TEST_NODE_PID: pid, TEST_NODE_FOLDER: folder } = process.env;
const PATH = `${folder}/bin:/usr/sbin:/usr/bin:/sbin:/bin`;

/** It bounds only how long a failure takes to show. */
export const PATIENCE_MS = 240_000;
export const until = <T>(what: string, check: () => T | Promise<T>) =>
  eventually(check, { what, timeout: PATIENCE_MS });

function write(name: string, content: string | object): string {
  const file = `${folder}/${name}`;
  writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content), { mode: 0o600 });
  chownSync(file, NODE_ROOT, NODE_ROOT);
  return file;
}

/** Starts a program on the node, and returns what stops it. */
function start(program: string, ...args: string[]) {
  const log = openSync(`${folder}/${program}.log`, 'a');
  const child = spawn('nsenter', [...entering(pid), program, ...args], {
    env: { PATH },
    detached: true,
    stdio: ['ignore', log, log],
  });
  child.unref();
  // nsenter passes no signal on, so it goes to the process group of the two.
  return () => (process.kill(-child.pid, 'SIGKILL'), once(child, 'exit'));
}

async function output(...args: Parameters<typeof run>): Promise<string> {
  const { code, stdout, stderr } = await run(...args);
  if (code !== 0) throw new Error(`${args[0]} ${args[1].join(' ')} failed:\n${stdout}${stderr}`);
  return stdout;
}

const onNode = (...command: string[]) => output('nsenter', [...entering(pid), ...command], { env: { PATH } });

async function startControlPlane(signal: AbortSignal) {
  const server = `https://${ADDRESS}:6443`;
  const authority = await createAuthority();
  const token = randomUUID();
  const flags = apiServerFlags(
    { write },
    {
      etcdPort: 2379,
      serving: await authority.server([ADDRESS, '10.96.0.1']),
      users: [{ name: 'admin', token, groups: ['system:masters'] }],
    },
  );
  start('etcd', ...etcdFlags('/var/lib', 2379, 2380));
  await until('etcd', async () => (await fetch('http://127.0.0.1:2379/health')).ok);
  start(
    'kube-apiserver',
    ...flags.filter((flag) => !/^--(disable-admission|endpoint-reconciler|bind-|advertise-)/.test(flag)),
    `--advertise-address=${ADDRESS}`,
    '--allow-privileged',
    '--kubelet-preferred-address-types=InternalIP',
  );
  const api = createApi({ server, ca: authority.cert, token }, signal);
  await until('the API server', () => api.get(NAMESPACES, { name: 'default' }));

  const kubeconfigFor = (bearer: string) =>
    write(`kubeconfig-${randomUUID()}`, kubeconfigText(server, authority.cert, bearer));
  const kubeconfig = kubeconfigFor(token);
  const alone = [`--kubeconfig=${kubeconfig}`, '--leader-elect=false', '--secure-port=0'];
  start('kube-scheduler', ...alone);
  start(
    'kube-controller-manager',
    ...alone,
    `--root-ca-file=${write('ca.crt', authority.cert)}`,
    `--service-account-private-key-file=${folder}/service-accounts.key`,
    '--kube-api-qps=200',
    '--kube-api-burst=400',
    '--node-monitor-grace-period=10m',
  );
  return { api, kubeconfig, kubeconfigFor };
}

async function startRuntime(): Promise<void> {
  write('cni/pods.conflist', configuration.network);
  start('containerd', `--config=${write('containerd.toml', configuration.containerd(folder))}`);
  await until('containerd', () => onNode('ctr', 'version'));
  for (const archive of readdirSync(`${folder}/images`))
    await onNode('ctr', '--namespace=k8s.io', 'images', 'import', `${folder}/images/${archive}`);
}

export type RealNode = Awaited<ReturnType<typeof startNode>>;

export async function startNode() {
  if (!pid) throw new Error('run this through npm run test:node, which isolates kubelet from this machine');
  const closing = stopper();
  const [{ api, kubeconfig, kubeconfigFor }] = await Promise.all([
    startControlPlane(closing.signal),
    startRuntime(),
  ]);
  const client = async (program: string, args: string[], input?: string) => {
    const env = { KUBECONFIG: kubeconfig, HOME: `${folder}/home` };
    return output(program.startsWith('/') ? program : await findProgram(program), args, { env, input });
  };
  const plugin = devicePlugin(`${folder}/device-plugins`);
  const hasGpus = (count: number) =>
    until(`the node to have ${count} GPUs`, async () => {
      const { spec, status } = await api.get(NODES, { name: NODE });
      const ready = status.conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
      return ready && !spec.taints?.length && status.allocatable[RESOURCE] === String(count);
    });
  const startKubelet = async () => {
    const file = write('kubelet.json', configuration.kubelet);
    const stop = start('kubelet', `--config=${file}`, `--kubeconfig=${kubeconfig}`, `--node-ip=${ADDRESS}`);
    await plugin.register();
    await hasGpus(CARDS.length);
    return stop;
  };
  start('coredns', '-conf', write('Corefile', configuration.corefile(kubeconfig)));
  start('kube-proxy', `--config=${write('kube-proxy.json', configuration.proxy(kubeconfig))}`);
  let stopKubelet = await startKubelet();

  return {
    api,
    folder,
    kubeconfig,
    kubeconfigFor,
    write,
    client,
    onNode,
    kubectl: (...args: string[]) => client('kubectl', args),
    async setFailedCards(cards: string[]) {
      plugin.setFailed(cards);
      await hasGpus(CARDS.length - cards.length);
    },
    async restartKubelet() {
      await stopKubelet();
      stopKubelet = await startKubelet();
    },
    close() {
      plugin.stop();
      closing.abort();
    },
  };
}

/** The last lines of every program of the node, for whoever must find out why a test failed. */
export function lastWords(): string {
  const logs = readdirSync(folder).filter((name) => name.endsWith('.log') && name !== 'buildah.log');
  const tail = (name: string) => readFileSync(`${folder}/${name}`, 'utf8').split('\n').slice(-12);
  return logs.flatMap((name) => [`--- ${name}`, ...tail(name).map((line) => line.slice(0, 400))]).join('\n');
}
