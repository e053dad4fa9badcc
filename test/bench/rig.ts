import { fileURLToPath } from 'node:url';
import { gpuCrds } from '../../src/api/crds.js';
import { GPU_CLAIMS, GPU_CLASSES, NODES, PODS, VMIS } from '../../src/api/kinds.js';
import type { Pod } from '../../src/api/objects.js';
import { Informer } from '../../src/kube/informer.js';
import type { Kind } from '../../src/kube/objects.js';
import { systemRuntime } from '../../src/runtime/process.js';
import { silentLog } from '../../src/runtime/runtime.js';
import { gpuClass, node, pod, vmi } from '../../src/sandbox/builders.js';
import { type ControlPlane, startControlPlane } from '../../src/sandbox/control-plane.js';
import { installCrds, KUBEVIRT_CRDS, parseCrds } from '../../src/sandbox/crds.js';
import { eventually } from '../../src/sandbox/eventually.js';
import { freePort } from '../../src/sandbox/ports.js';
import { launcherOf } from '../../src/sandbox/stand-ins/launcher.js';
import { schedulerConfiguration, type TlsFiles } from '../../src/api/scheduler-configuration.js';
import { count } from './figures.js';
import { CLAIMS_A_NODE, GPUS_A_NODE, heldClaim, nodeName, range, RESOURCE } from './fleet.js';

/** The one user whose writes the API server records. */
export const AUDITED = { name: 'audited', token: 'audited-token', groups: ['system:masters'] };

export const here = (file: string) => fileURLToPath(new URL(file, import.meta.url));
export const progress = (text: string) => void process.stderr.write(`${text}\n`);

/** Keeps the API server busy without swamping it. */
export async function inParallel<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  const queue = items.entries();
  await Promise.all(
    range(16).map(async () => {
      for (const [index, item] of queue) results[index] = await work(item);
    }),
  );
  return results;
}

/** One control plane for the whole run, with a fleet that only grows. */
export class Rig {
  nodes = 0;

  private constructor(
    readonly plane: ControlPlane,
    readonly auditLog: string,
  ) {}

  static async start(folder: string, signal: AbortSignal): Promise<Rig> {
    const auditLog = `${folder}/audit.log`;
    const apiServerFlags = [
      `--audit-policy-file=${here('audit-policy.yaml')}`,
      `--audit-log-path=${auditLog}`,
    ];
    const plane = await startControlPlane({ signal, users: [AUDITED], apiServerFlags });
    await installCrds(plane.api, [...parseCrds(gpuCrds()), ...KUBEVIRT_CRDS]);
    await plane.api.create(GPU_CLASSES, gpuClass());
    return new Rig(plane, auditLog);
  }

  async growTo(nodes: number): Promise<void> {
    if (nodes <= this.nodes) return;
    progress(`growing the fleet to ${count(nodes)} nodes and ${count(nodes * CLAIMS_A_NODE)} claims`);
    const { api } = this.plane;
    await inParallel(range(nodes - this.nodes, this.nodes), async (index) => {
      await api.create(NODES, node(nodeName(index), GPUS_A_NODE));
      for (const slot of range(CLAIMS_A_NODE)) {
        const { status, ...order } = heldClaim(index, slot);
        await api.replace(GPU_CLAIMS, { ...(await api.create(GPU_CLAIMS, order)), status }, 'status');
      }
    });
    this.nodes = nodes;
  }

  /** With no URL, it has no extender. Either way it scores every node. */
  startScheduler(url?: string, tls?: TlsFiles) {
    return this.plane.startScheduler({
      percentageOfNodesToScore: 100,
      ...(url && schedulerConfiguration({ url, tls, resources: [RESOURCE] })),
    });
  }

  async startNullExtender() {
    const port = await freePort();
    const args = [
      '--import',
      import.meta.resolve('tsx'),
      here('null-extender.ts'),
      this.plane.kubeconfig,
      `${port}`,
    ];
    const child = this.plane.spawn('null-extender', process.execPath, args);
    await child.until('the null extender', () => child.output().includes('listening'));
    return { ...child, url: `http://127.0.0.1:${port}` };
  }

  createPod(name: string, options: Parameters<typeof pod>[1] = {}): Promise<Pod> {
    return this.plane.api.create(PODS, pod(name, { gpus: 1, ...options }));
  }

  /** Writes what KubeVirt would, in its order, and returns the launcher pod. */
  async createVm(name: string, claim: string): Promise<Pod> {
    const { api } = this.plane;
    const launcher = await api.create(
      PODS,
      launcherOf(await api.create(VMIS, vmi(name, { gpus: 1, claims: [claim] }))),
    );
    const status = { phase: 'Scheduling', activePods: { [launcher.metadata!.uid!]: '' } };
    await api.patch(VMIS, { namespace: 'default', name }, { status });
    return launcher;
  }

  /** Deletes pods, and the VMIs of those that have one. */
  async remove(pods: readonly Pod[]): Promise<void> {
    const remove = (kind: Kind, name: string) =>
      this.plane.api.delete(kind, { namespace: 'default', name }, { gracePeriodSeconds: 0 });
    await inParallel(pods, async ({ metadata }) => {
      await remove(PODS, metadata!.name!);
      for (const owner of metadata!.ownerReferences ?? []) await remove(VMIS, owner.name);
    });
  }

  async untilIdle(claims: readonly string[]): Promise<void> {
    const phaseOf = async (name) =>
      (await this.plane.api.get(GPU_CLAIMS, { namespace: 'default', name })).status?.phase;
    await inParallel(claims, (name) =>
      this.until(`${name} to be Bound`, async () => (await phaseOf(name)) === 'Bound'),
    );
  }

  until<T>(what: string, check: () => T | Promise<T>) {
    return eventually(check, { what, timeout: 300_000, signal: this.plane.signal });
  }

  /** Notes when each pod is first seen bound. */
  async watchBinds() {
    const stop = new AbortController();
    const boundAt = new Informer(
      this.plane.api,
      systemRuntime(silentLog, AbortSignal.any([stop.signal, this.plane.signal])),
      {
        kind: PODS,
        selection: { fieldSelector: 'spec.nodeName!=' },
        view: () => performance.now(),
      },
    );
    await boundAt.settled();
    return {
      /** Waits for all of these pods, and gives their times. */
      of: (pods: readonly Pod[]) =>
        this.until('the pods to be bound', () => {
          const times = pods.map(({ metadata }) => boundAt.get(`default/${metadata!.name}`));
          return times.every((time) => time !== undefined) && (times as number[]);
        }),
      stop: () => stop.abort(),
    };
  }
}
