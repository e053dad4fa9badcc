import type { startFloor, startReplicas } from './chart-path.js';
import { claimName, range } from './fleet.js';
import { inParallel, type Rig } from './rig.js';

export type Workload = 'Raw pods' | 'VMs';
export type Contender = typeof startFloor | typeof startReplicas | undefined;
export type Result = Awaited<ReturnType<typeof race>>;

/** Queues the pods, then starts a scheduler and times its binds. */
export async function race(rig: Rig, workload: Workload, start: Contender, size: number) {
  const extender = await start?.(rig);
  const before = (await extender?.usages()) ?? [];
  const claims = range(size).map((index) => claimName(index % rig.nodes, Math.floor(index / rig.nodes)));
  const pods = await inParallel(range(size), (index) =>
    workload === 'VMs' ? rig.createVm(`vm-${index}`, claims[index]) : rig.createPod(`raw-${index}`),
  );
  const binds = await rig.watchBinds();
  const scheduler = await rig.startScheduler(extender?.url, extender?.tls);
  const times = await binds.of(pods);
  binds.stop();
  await scheduler.stop();

  const after = (await extender?.usages()) ?? [];
  const metric = await extender?.leader?.metrics();
  await rig.remove(pods);
  if (extender?.leader && workload === 'VMs') await rig.untilIdle(claims);
  await extender?.stop();
  // Every contender has just been started, so the first binds only warm it up.
  const timed = times.toSorted((a, b) => a - b).slice(Math.floor(size / 5));
  return {
    perSecond: ((timed.length - 1) * 1000) / (timed.at(-1)! - timed[0]),
    /** For a pod, by process. */
    cpuMs: after.map(({ cpuUntil }, index) => (cpuUntil - before[index].cpuFrom) / 1000 / size),
    connections: extender?.connections() ?? 0,
    metric,
  };
}
