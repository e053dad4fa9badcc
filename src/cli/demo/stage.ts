import { gpuCrds, usageCrds } from '../../api/crds.js';
import { systemRuntime } from '../../runtime/process.js';
import { silentLog } from '../../runtime/runtime.js';
import { DEFAULT_CLASS, resourceOf } from '../../sandbox/builders.js';
import type { ControlPlane } from '../../sandbox/control-plane.js';
import { installCrds, KUBEVIRT_CRDS, parseCrds } from '../../sandbox/crds.js';
import { createAll } from '../../sandbox/create.js';
import { freePort } from '../../sandbox/ports.js';
import { type Serving, spawnServe } from '../../sandbox/serve.js';
import { startKubeletStandIn } from '../../sandbox/stand-ins/kubelet.js';
import { startKubeVirtStandIn } from '../../sandbox/stand-ins/kubevirt.js';
import { schedulerConfiguration } from '../../api/scheduler-configuration.js';
import { SETTING } from './story.js';

/** Puts the story's nodes and tenants, the stand-ins, gpu-ledger and a kube-scheduler on a control plane. */
export async function setStage(plane: ControlPlane): Promise<Serving> {
  const { api, signal } = plane;
  await installCrds(api, [...parseCrds([...gpuCrds(), ...usageCrds()]), ...KUBEVIRT_CRDS], signal);
  await createAll(api, ...SETTING);
  const runtime = systemRuntime(silentLog, signal);
  startKubeletStandIn(api, runtime);
  startKubeVirtStandIn(api, runtime);

  const resource = resourceOf(DEFAULT_CLASS);
  const serving = await spawnServe(plane, await freePort(), ['--managed-resources', resource]);
  await plane.startScheduler(schedulerConfiguration({ url: serving.url, resources: [resource] }));
  await serving.ready();
  return serving;
}
