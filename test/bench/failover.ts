// The gap from signalling the leader until the other replica decides a filter call. kube-scheduler's own back-off
// can come on top for a pod that it tried meanwhile.
import { atMost } from './figures.js';
import { range } from './fleet.js';
import { startOurs, untilDeciding } from './ours.js';
import type { Section } from './plan.js';
import { progress } from './rig.js';

/** The gap runs from the signal to the leader until the other replica decides a filter call itself. */
export const failover: Section = async (plan, startRig) => {
  const rig = await startRig();
  await rig.growTo(plan.nodes[0]);
  const lease = plan.leaseDuration / 1000;
  const flags = ['--leader-elect', `--lease-duration=${lease}s`];
  const gaps = { SIGTERM: [] as number[], SIGKILL: [] as number[] };
  let leader = await startOurs(rig, flags);
  for (const round of range(plan.rounds))
    for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
      progress(`failover, round ${round + 1}, ${signal}`);
      const follower = await startOurs(rig, flags);
      await follower.until('readiness', async () => (await fetch(`${follower.url}/readyz`)).ok);
      const began = performance.now();
      await leader.stop(signal);
      await untilDeciding(follower.url, rig.plane.signal);
      gaps[signal].push((performance.now() - began) / 1000);
      leader = follower;
    }
  await leader.stop('SIGTERM');
  return [
    atMost(2, 'Failover after SIGTERM', gaps.SIGTERM, ' s'),
    atMost(lease + 3, `Failover after SIGKILL, with a Lease of ${lease} s`, gaps.SIGKILL, ' s'),
  ];
};
