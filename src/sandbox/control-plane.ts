import { randomUUID } from 'node:crypto';
import { get } from 'node:https';
import { NAMESPACES } from '../api/kinds.js';
import type { KubeApi } from '../kube/api.js';
import { createApi } from '../kube/transport.js';
import { CONFIGURATION_TYPE } from '../api/scheduler-configuration.js';
import { apiServerFlags, etcdFlags, kubeconfigText, type User } from './api-server.js';
import { type Authority, createAuthority } from './certificates.js';
import type { Child } from './child.js';
import { eventually } from './eventually.js';
import { freePort } from './ports.js';
import { findProgram, type FindOptions } from './programs/find.js';
import { openWorkspace, type Workspace } from './workspace.js';

export interface ControlPlaneOptions extends FindOptions {
  /** Come after ours, so they win. */
  readonly apiServerFlags?: readonly string[];
  readonly users?: readonly User[];
}

export interface ApiServer {
  readonly server: string;
  stop(): Promise<void>;
  start(): Promise<void>;
}

/** A real etcd and kube-apiserver on loopback, and the means to add the other components. */
export interface ControlPlane extends Workspace {
  readonly server: string;
  /** Signed the API server's certificate, and can sign others. */
  readonly authority: Authority;
  /** The administrator's token, kubeconfig file and client. */
  readonly token: string;
  readonly kubeconfig: string;
  readonly api: KubeApi;
  kubeconfigFor(token: string): string;
  apiFor(token: string): KubeApi;
  /** Kills the API server. etcd keeps its data, and `startApiServer` serves it again on the same port. */
  stopApiServer(): Promise<void>;
  startApiServer(): Promise<void>;
  /** Starts another API server on the same etcd, with a port of its own. */
  addApiServer(): Promise<ApiServer>;
  /**
   * Starts a kube-scheduler; several may run. Unless the configuration says otherwise, it connects as
   * the administrator and elects no leader.
   */
  startScheduler(configuration?: Record<string, unknown>, flags?: readonly string[]): Promise<Child>;
  /** Starts a kube-controller-manager with only these controllers, such as `garbagecollector`. */
  startControllerManager(controllers: readonly string[], flags?: readonly string[]): Promise<Child>;
}

export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const workspace = openWorkspace(options.signal);
  try {
    return await populate(workspace, options);
  } catch (error) {
    await workspace.close();
    throw error;
  }
}

async function populate(workspace: Workspace, options: ControlPlaneOptions): Promise<ControlPlane> {
  // The user's ETCD_* variables would override or clash with etcd's flags.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('ETCD_')));
  const find = (program: string): Promise<string> =>
    findProgram(program, { ...options, signal: workspace.signal });
  const run = async (program: string, args: readonly string[]): Promise<Child> =>
    workspace.spawn(program, await find(program), args, env);
  let files = 0;

  const [port, etcdPort, peerPort] = await Promise.all([freePort(), freePort(), freePort()]);
  const server = `https://127.0.0.1:${port}`;
  const authority = await createAuthority();
  const token = randomUUID();
  const users = [{ name: 'admin', token, groups: ['system:masters'] }, ...(options.users ?? [])];
  const flags = [
    ...apiServerFlags(workspace, { etcdPort, users, serving: await authority.server() }),
    ...(options.apiServerFlags ?? []),
  ];
  const kubeconfig = workspace.write('kubeconfig', kubeconfigText(server, authority.cert, token));
  const apiFor = (bearer: string): KubeApi =>
    createApi({ server, ca: authority.cert, token: bearer }, workspace.signal);
  const api = apiFor(token);

  const etcd = await run('etcd', etcdFlags(workspace.folder, etcdPort, peerPort));
  await etcd.until('etcd', async () => (await fetch(`http://127.0.0.1:${etcdPort}/health`)).ok);

  const apiServerOn = async (securePort: number): Promise<ApiServer> => {
    const url = `https://127.0.0.1:${securePort}`;
    const launch = async (): Promise<Child> => {
      const child = await run('kube-apiserver', [...flags, `--secure-port=${securePort}`]);
      await child.until('the API server', () => isReady(url, authority.cert));
      return child;
    };
    let running = await launch();
    return {
      server: url,
      async start() {
        running = await launch();
      },
      async stop() {
        await running.stop();
      },
    };
  };
  const first = await apiServerOn(port);
  await eventually(() => api.get(NAMESPACES, { name: 'default' }), { signal: workspace.signal });

  return {
    ...workspace,
    server,
    authority,
    token,
    kubeconfig,
    api,
    apiFor,
    kubeconfigFor: (bearer) =>
      workspace.write(`kubeconfig-${++files}`, kubeconfigText(server, authority.cert, bearer)),
    startApiServer: () => first.start(),
    stopApiServer: () => first.stop(),
    addApiServer: async () => apiServerOn(await freePort()),
    async startScheduler(configuration = {}, more = []) {
      const whole = {
        ...CONFIGURATION_TYPE,
        leaderElection: { leaderElect: false },
        ...configuration,
        clientConnection: {
          kubeconfig,
          qps: 2000,
          burst: 4000,
          ...(configuration.clientConnection as object),
        },
      };
      const file = workspace.write(`scheduler-${++files}.json`, JSON.stringify(whole, undefined, 2));
      const scheduler = await run('kube-scheduler', [`--config=${file}`, '--secure-port=0', ...more]);
      await scheduler.until('kube-scheduler', () =>
        scheduler.output().includes('Starting Kubernetes Scheduler'),
      );
      return scheduler;
    },
    async startControllerManager(controllers, more = []) {
      const child = await run('kube-controller-manager', [
        `--kubeconfig=${kubeconfig}`,
        `--controllers=${controllers.join(',')}`,
        '--leader-elect=false',
        '--secure-port=0',
        '--kube-api-qps=500',
        '--kube-api-burst=1000',
        `--flex-volume-plugin-dir=${workspace.folder}/volume-plugins`,
        '--v=1',
        ...more,
      ]);
      await child.until('kube-controller-manager', () =>
        /Started controller|Controller starting/.test(child.output()),
      );
      return child;
    },
  };
}

function isReady(server: string, ca: string): Promise<boolean> {
  return new Promise((resolve, reject) => {
    get(`${server}/readyz`, { ca, agent: false }, (response) =>
      resolve(response.resume().statusCode === 200),
    ).on('error', reject);
  });
}
