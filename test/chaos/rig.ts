import { gpuCrds, usageCrds } from '../../src/api/crds.js';
import { systemRuntime } from '../../src/runtime/process.js';
import { silentLog } from '../../src/runtime/runtime.js';
import { kubeconfigText } from '../../src/sandbox/api-server.js';
import { resourceOf } from '../../src/sandbox/builders.js';
import type { ControlPlane } from '../../src/sandbox/control-plane.js';
import { installCrds, KUBEVIRT_CRDS, parseCrds } from '../../src/sandbox/crds.js';
import { startKubeletStandIn } from '../../src/sandbox/stand-ins/kubelet.js';
import { startKubeVirtStandIn } from '../../src/sandbox/stand-ins/kubevirt.js';
import { schedulerConfiguration } from '../../src/api/scheduler-configuration.js';
import type { Postgres } from '../support/postgres.js';
import { startProxy } from './proxy.js';
import { Replica } from './replica.js';

export const RESOURCES = ['l40s', 'h100'].map(resourceOf);
export const LEASE_SECONDS = 6;
export const LOST_GRACE_MS = 5000;
export const STALE_AFTER_MS = 20_000;
/** A VM or pod whose name starts so goes through the scheduling gate. */
export const GATED = 'gated-';

/** What the faults are done to. */
export interface Rig {
  readonly replicas: readonly Replica[];
  readonly postgres: Postgres;
  restartApiServer(): Promise<void>;
  restartScheduler(): Promise<void>;
  /** Ends the scheduler's connections, and leads its next one to this replica. */
  connectSchedulerTo(replica: Replica): void;
}

/**
 * Our replicas and the scheduler use a second API server. The first never fails, so tenants go on while
 * we are cut off, and the checker misses no change.
 */
export async function startRig(plane: ControlPlane, postgres: Postgres): Promise<Rig> {
  await installCrds(plane.api, [...parseCrds([...gpuCrds(), ...usageCrds()]), ...KUBEVIRT_CRDS]);
  await plane.startControllerManager(['namespace']);
  const runtime = systemRuntime(silentLog, plane.signal);
  startKubeletStandIn(plane.api, runtime);
  startKubeVirtStandIn(plane.api, runtime, { gate: ({ metadata }) => metadata!.name!.startsWith(GATED) });

  const apiServer = await plane.addApiServer();
  const flags = [
    '--leader-elect',
    `--history-url=${postgres.url}`,
    `--lease-duration=${LEASE_SECONDS}s`,
    `--lost-grace=${LOST_GRACE_MS}ms`,
    `--stale-after=${STALE_AFTER_MS}ms`,
  ];
  const apiPort = Number(new URL(apiServer.server).port);
  const replicas = await Promise.all(
    ['a', 'b'].map((name) => Replica.start(plane, `replica-${name}`, apiPort, flags)),
  );

  // A stand-in for a Service, which takes the replicas in turn.
  let turn = 0;
  let chosen: Replica[] = [];
  const service = await startProxy(() => {
    const ready = replicas.filter(({ inService }) => inService);
    return (chosen.pop() ?? ready[turn++ % ready.length])?.port;
  });
  plane.signal.addEventListener('abort', () => service.close());

  const kubeconfig = plane.write(
    'kubeconfig-scheduler',
    kubeconfigText(apiServer.server, plane.authority.cert, plane.token),
  );
  const startScheduler = () =>
    plane.startScheduler({
      ...schedulerConfiguration({ url: `http://127.0.0.1:${service.port}`, resources: RESOURCES }),
      clientConnection: { kubeconfig },
      podMaxBackoffSeconds: 2,
    });
  let scheduler = await startScheduler();

  return {
    replicas,
    postgres,
    async restartApiServer() {
      await apiServer.stop();
      await apiServer.start();
    },
    connectSchedulerTo(replica) {
      chosen = [replica];
      service.cut();
    },
    async restartScheduler() {
      await scheduler.stop();
      scheduler = await startScheduler();
    },
  };
}
