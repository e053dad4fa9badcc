// Pods and VMs. Unless told otherwise, each asks for exactly the units of the claims that it names.
import { ANNOTATION } from '../../src/api/keys.js';
import { GPU_CLAIMS, VMIS, VMS } from '../../src/api/kinds.js';
import * as plain from '../../src/sandbox/builders.js';
import { launcherOf, ownedBy } from '../../src/sandbox/stand-ins/launcher.js';
import { type Json, mergePatch } from '../support/api/json.js';
import type { ApiServer } from '../support/api/server.js';
import { ACME, givenUid, NIC, Thing } from './things.js';

export const template = plain.template;

export class Consumer extends Thing {
  #options: Json = { namespace: ACME };
  /** Where it already runs. */
  node: string | undefined;

  constructor(private readonly make: (options: Json) => Json) {
    super({});
  }

  override build(server: ApiServer): Json {
    const { devices, ...options } = this.#options;
    const { claims = [], gpus = unitsOf(server, claims) } = options;
    return mergePatch(this.make({ ...options, gpus: { ...gpus, ...devices } }), super.build(server));
  }

  with(...claims: plain.ClaimEntry[]) {
    return this.#option({ claims });
  }

  asking(count: number, className = 'l40s') {
    return this.#option({ gpus: { [plain.resourceOf(className)]: count } });
  }

  /** It needs more memory than a `small` node has. */
  large() {
    return this.#option({ memory: '8Gi' });
  }

  needing(host: { cpu?: string; memory?: string }) {
    return this.#option(host);
  }

  /** Only kube-scheduler refuses it, on a node that is not `withNic`. */
  needingNic() {
    return this.#option({ devices: { [NIC]: 1 } });
  }

  selecting(nodeSelector: Record<string, string>) {
    return this.#option({ spec: { nodeSelector } });
  }

  requiring(...nodeSelectorTerms: object[]) {
    const nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } };
    return this.#option({ spec: { affinity: { nodeAffinity } } });
  }

  tolerating(key: string) {
    return this.#option({ spec: { tolerations: [{ key, operator: 'Exists' }] } });
  }

  mounting(claimName: string) {
    return this.#option({ spec: { volumes: [{ name: 'root', persistentVolumeClaim: { claimName } }] } });
  }

  borrowing() {
    const metadata = { annotations: { [ANNOTATION.borrow]: 'true' } };
    return this.set(this.make({}).kind === VMS.kind ? { spec: { template: { metadata } } } : { metadata });
  }

  urgent(priority = 1000) {
    return this.#option({ spec: { priority } });
  }

  /** As admission and the Priority plugin leave it. */
  inPriorityClass(priorityClassName: string, priority = 1000) {
    return this.#option({ spec: { priorityClassName, priority } });
  }

  runStrategy(runStrategy: string) {
    return this.#option({ runStrategy });
  }

  /** For a VMI, whose VirtualMachine is there from the start. */
  ownedByVm(name: string) {
    const ownerReferences = ownedBy(VMS, { metadata: { name, uid: givenUid(VMS.kind, name) } });
    return this.set({ metadata: { ownerReferences } });
  }

  stopped() {
    return this.#option({ runStrategy: 'Halted' });
  }

  /** For a pod or a VMI. Those of its claims that are Bound on that node are attached to it. */
  runningOn(node: string) {
    this.node = node;
    return this;
  }

  #option(patch: object) {
    this.#options = mergePatch(this.#options, patch);
    return this;
  }
}

function unitsOf(server: ApiServer, entries: Json[]): Record<string, number> {
  const units: Record<string, number> = {};
  for (const entry of entries) {
    const named = server.list(GPU_CLAIMS).find(({ metadata }) => metadata?.name === entry);
    const { className = 'l40s', count = 1 } = entry.claimTemplate ?? named?.spec ?? {};
    units[plain.resourceOf(className)] = (units[plain.resourceOf(className)] ?? 0) + count;
  }
  return units;
}

/** A VirtualMachine, which gets a new VMI whenever its last one ends. */
export const vm = (name: string) => new Consumer((options) => plain.vm(name, options));

/** A VMI that no VirtualMachine owns. */
export const vmi = (name: string) => new Consumer((options) => plain.vmi(name, options));

export const pod = (name: string) => new Consumer((options) => plain.pod(name, options));

export const rawPod = (name: string, count = 1) => pod(name).asking(count);

/** In the namespace of `batch`. */
export const borrower = (name: string, count = 1) => rawPod(name, count).borrowing().of('batch');

/** A pod of a VMI, made by hand. The VMI does not list it until `world.list`. */
export function launcher(name: string, owner: string) {
  return new Thing({}).set((server) =>
    mergePatch(launcherOf(server.get(VMIS, `${ACME}/${owner}`)), { metadata: { name } }),
  );
}

/** What KubeVirt runs first, so that `WaitForFirstConsumer` volumes are bound on the VM's node. */
export const temporaryPod = (name: string, owner: string) =>
  launcher(name, owner).annotated({ 'kubevirt.io/ephemeral-provisioning': 'true' });
