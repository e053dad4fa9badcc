import { afterAll, beforeAll } from '@jest/globals';
import { gpuCrds, usageCrds } from '../../../src/api/crds.js';
import type { KubeObject } from '../../../src/kube/objects.js';
import { systemRuntime } from '../../../src/runtime/process.js';
import { silentLog } from '../../../src/runtime/runtime.js';
import { resourceOf } from '../../../src/sandbox/builders.js';
import {
  type ControlPlane,
  type ControlPlaneOptions,
  startControlPlane,
} from '../../../src/sandbox/control-plane.js';
import { FLUX_CRDS, installCrds, KUBEVIRT_CRDS, parseCrds } from '../../../src/sandbox/crds.js';
import { createAll } from '../../../src/sandbox/create.js';
import { freePort } from '../../../src/sandbox/ports.js';
import { findProgram } from '../../../src/sandbox/programs/find.js';
import { type Serving, spawnServe } from '../../../src/sandbox/serve.js';
import { startKubeletStandIn } from '../../../src/sandbox/stand-ins/kubelet.js';
import { type KubeVirtOptions, startKubeVirtStandIn } from '../../../src/sandbox/stand-ins/kubevirt.js';
import { schedulerConfiguration } from '../../../src/api/scheduler-configuration.js';
import { type Result, run } from './run.js';

export { eventually } from '../../../src/sandbox/eventually.js';

const CRD_SETS = {
  gpu: () => parseCrds(gpuCrds()),
  usage: () => parseCrds(usageCrds()),
  kubevirt: () => KUBEVIRT_CRDS,
  flux: () => FLUX_CRDS,
};
type CrdSet = keyof typeof CRD_SETS;

export interface ClusterOptions extends ControlPlaneOptions {
  /** Default: `gpu` alone. */
  crds?: CrdSet[];
  /** `extender` asks `cluster.url` about `resources`; `plain` has no extender. Default: no scheduler. */
  scheduler?: 'extender' | 'plain';
  /** Default: those of the classes l40s and h100. */
  resources?: string[];
  /** Controllers for a kube-controller-manager. Default: none runs. */
  controllers?: string[];
  /** Runs the kubelet stand-in, and with the `kubevirt` CRDs, KubeVirt's. */
  standIns?: boolean | KubeVirtOptions;
}

export interface Cluster extends ControlPlane {
  /** Where the scheduler expects us, and where `serve` listens unless it is given a port. */
  url: string;
  create(...objects: KubeObject[]): Promise<void>;
  install(...sets: CrdSet[]): Promise<void>;
  /** Starts our built binary and, unless `ready` is false, waits for /readyz. */
  serve(
    flags?: string[],
    options?: { port?: number; ready?: boolean; env?: NodeJS.ProcessEnv },
  ): Promise<Serving>;
  kubectl(args: string[], input?: string): Promise<Result>;
  helm(args: string[]): Promise<Result>;
}

async function startCluster(options: ClusterOptions = {}): Promise<Cluster> {
  const {
    crds = ['gpu'],
    scheduler,
    controllers,
    standIns,
    resources = ['l40s', 'h100'].map(resourceOf),
  } = options;
  const ownPort = await freePort();
  const plane = await startControlPlane(options);
  const client = async (program: string, args: string[], input?: string) => {
    const home = `${plane.folder}/${program}`;
    const env = {
      KUBECONFIG: plane.kubeconfig,
      KUBECACHEDIR: home,
      HELM_CACHE_HOME: home,
      HELM_CONFIG_HOME: home,
    };
    return run(await findProgram(program), args, { env, input });
  };
  const cluster: Cluster = {
    ...plane,
    url: `http://127.0.0.1:${ownPort}`,
    create: (...objects) => createAll(plane.api, ...objects),
    install: (...sets) =>
      installCrds(
        plane.api,
        sets.flatMap((set) => CRD_SETS[set]()),
      ),
    async serve(flags = [], { port = ownPort, ready = true, env } = {}) {
      const serving = await spawnServe(plane, port, flags, env);
      if (ready) await serving.ready();
      return serving;
    },
    kubectl: (args, input) => client('kubectl', args, input),
    helm: (args) => client('helm', args),
  };
  try {
    await cluster.install(...crds);
    await Promise.all([
      scheduler &&
        plane.startScheduler(
          scheduler === 'plain' ? {} : schedulerConfiguration({ url: cluster.url, resources }),
        ),
      controllers && plane.startControllerManager(controllers),
    ]);
  } catch (error) {
    await plane.close();
    throw error;
  }
  const runtime = systemRuntime(silentLog, plane.signal);
  if (standIns) startKubeletStandIn(plane.api, runtime);
  if (standIns && crds.includes('kubevirt'))
    startKubeVirtStandIn(plane.api, runtime, standIns === true ? {} : standIns);
  return cluster;
}

/** One cluster for the tests of a file. Its fields are there from the first `beforeAll` on. */
export function useCluster(options: ClusterOptions = {}): Cluster {
  const cluster = {} as Cluster;
  // The first run on a machine also installs the programs.
  beforeAll(async () => void Object.assign(cluster, await startCluster(options)), 600_000);
  afterAll(() => cluster.close?.());
  return cluster;
}
