// Whether the heap grows as pods with names of their own come and go. Of twenty, 17 are raw, one is a VM, one uses a
// standing claim and one a template claim. It is read after a forced collection, at a twentieth of the pods and at
// the end.
import { template } from '../../src/sandbox/builders.js';
import { atMost, count, rounded } from './figures.js';
import { claimName, range } from './fleet.js';
import { startOurs } from './ours.js';
import type { Section } from './plan.js';
import { inParallel, progress } from './rig.js';

/** Whether anything is left of a pod that has gone. Every pod has a name of its own, so a leak by name shows. */
export const heap: Section = async (plan, startRig) => {
  const rig = await startRig();
  await rig.growTo(plan.nodes[0]);
  const ours = await startOurs(rig);
  const scheduler = await rig.startScheduler(ours.url);
  const binds = await rig.watchBinds();
  const warmUp = Math.ceil(plan.lifetimes / 20);
  let lived = 0;

  // In twenty pods, one is a VM on a standing claim, one a plain pod on one, one has a template claim.
  function create(index: number) {
    const [name, standing] = [`short-${lived + index}`, claimName(index, 0)];
    if (index % 20 === 0) return rig.createVm(name, standing);
    return rig.createPod(name, { claims: { 1: [standing], 2: [template()] }[index % 20] });
  }

  async function heapAfter(lifetimes: number): Promise<number> {
    while (lived < lifetimes) {
      const batch = range(Math.min(rig.nodes, lifetimes - lived));
      const pods = await inParallel(batch, create);
      await binds.of(pods);
      await rig.remove(pods);
      await rig.untilIdle(batch.filter((index) => index % 20 < 2).map((index) => claimName(index, 0)));
      lived += batch.length;
      if (lived % (2 * warmUp) === 0) progress(`heap: ${count(lived)} pod lifetimes`);
    }
    return (await ours.usage()).heapUsed / 1e6;
  }

  const [first, last] = [await heapAfter(warmUp), await heapAfter(plan.lifetimes)];
  binds.stop();
  await Promise.all([scheduler.stop(), ours.stop()]);
  const what = `Heap after ${count(plan.lifetimes)} pod lifetimes (${rounded(last)} MB) to after ${count(warmUp)}`;
  return [atMost(1.1, what, [last / first])];
};
