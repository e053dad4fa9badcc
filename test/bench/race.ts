import type { startFloor, startReplicas } from './chart-path.js';
import { claimName, range } from './fleet.js';
import { inParallel, type Rig } from './rig.js';

export type Workload = 'Raw pods' | 'VMs';
export type Contender = typeof startFloor | typeof startReplicas | undefined;
type Extender = Awaited<ReturnType<NonNullable<Contender>>>;
export type Result = Awaited<ReturnType<typeof race>>;

/** Queues the pods, then starts a scheduler and times its binds. */
async function burst(rig: Rig, workload: Workload, extender: Extender | undefined, size: number) {
  const opened = extender?.connections() ?? 0;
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
  // The scheduler has just been started, so the first binds only warm it up.
  const timed = times.toSorted((a, b) => a - b).slice(Math.floor(size / 5));
  return {
    perSecond: ((timed.length - 1) * 1000) / (timed.at(-1)! - timed[0]),
    /** For a pod, by process. */
    cpuMs: after.map(({ cpuUntil }, index) => (cpuUntil - before[index].cpuFrom) / 1000 / size),
    connections: (extender?.connections() ?? 0) - opened,
    metric,
  };
}

/** The last of `bursts` bursts. In the first, much of an extender's CPU goes to compiling it. */
export async function race(rig: Rig, workload: Workload, start: Contender, size: number, bursts: number) {
  const extender = await start?.(rig);
  const results = [];
  while (results.length < (extender ? bursts : 1)) results.push(await burst(rig, workload, extender, size));
  await extender?.stop();
  return { ...results.at(-1)!, first: results[0] };
}
