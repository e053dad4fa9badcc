// Our writes, failed ones too, by the API server's audit log: while pods and VMs start, and at rest. Events, class
// status and the history are listed apart, because they give out no GPUs. Access reviews store nothing, and are not
// counted.
import { readFileSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';
import { atMost, type Row } from './figures.js';
import { claimName, range } from './fleet.js';
import { startOurs } from './ours.js';
import type { Section } from './plan.js';
import { AUDITED, progress, type Rig } from './rig.js';

/** The resource of each of our writes so far, failed ones included, as the API server recorded them. */
function written({ auditLog }: Rig): string[] {
  const lines = readFileSync(auditLog, 'utf8').split('\n').slice(0, -1);
  // An access review is sent as a write, and stores nothing.
  return lines
    .map((line) => JSON.parse(line).objectRef.resource)
    .filter((name) => name !== 'selfsubjectaccessreviews');
}

export const writes: Section = async (plan, startRig) => {
  const rig = await startRig();
  await rig.growTo(plan.nodes[0]);
  const ours = await startOurs(rig, ['--kubeconfig', rig.plane.kubeconfigFor(AUDITED.token)]);
  const scheduler = await rig.startScheduler(ours.url);
  const binds = await rig.watchBinds();
  const size = Math.min(plan.pods, rig.nodes, 100);

  /** The writes during `act` and the rest that follows it, in which any that were put off are made. */
  async function during(what: string, act?: () => Promise<void>): Promise<string[]> {
    progress(`counting writes: ${what}`);
    const before = written(rig).length;
    await act?.();
    await pause(plan.rest);
    return written(rig).slice(before);
  }

  const pods = [];
  async function starts(limit: number, what: string, create): Promise<Row[]> {
    const resources = await during(what, async () => {
      const created = [];
      for (const index of range(size)) created.push(await create(index));
      await binds.of(created);
      pods.push(...created);
    });
    const isReport = (resource) => ['events', 'gpuclasses', 'gpuhistories'].includes(resource);
    const share = (wanted) => resources.filter(wanted).length / size;
    return [
      atMost(limit, `API writes for ${what}`, [share((resource) => !isReport(resource))], ''),
      { what: `Besides, for ${what}: events, class status and history`, figure: share(isReport).toFixed(2) },
    ];
  }

  await during('start-up');
  const rows = [
    ...(await starts(1, 'a raw pod', (index) => rig.createPod(`raw-${index}`))),
    ...(await starts(2, 'a VM with one standing claim', (index) =>
      rig.createVm(`vm-${index}`, claimName(index, 0)),
    )),
    atMost(0, `API writes in ${plan.rest / 1000} s at rest`, [(await during('at rest')).length], ''),
  ];
  binds.stop();
  await scheduler.stop();
  await rig.remove(pods);
  await rig.untilIdle(range(size).map((index) => claimName(index, 0)));
  await ours.stop();
  return rows;
};
