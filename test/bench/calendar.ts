// What bookings cost: filter beside one on every node, and the search for the earliest start. In this process.
import { earliestStart } from '../../policy/claim/bookings.js';
import { demandOf } from '../../policy/fit/demand.js';
import { orderRequest } from '../../policy/plan/requests.js';
import { FINALIZER } from '../../src/api/keys.js';
import { timestamp } from '../../src/runtime/clock.js';
import { stopper } from '../../src/runtime/process.js';
import { claim } from '../../src/sandbox/builders.js';
import { atMost, count, ratios } from './figures.js';
import { nodeName, range } from './fleet.js';
import { cpuOf, fleetOf } from './growth.js';
import type { Section } from './plan.js';
import { progress } from './rig.js';

const DAY = 86_400_000;

/** Each node is booked from tomorrow, and the later that it is in the list, the sooner that ends. */
function booking(index: number, nodes: number) {
  const [from, until] = [DAY, 30 * DAY - (index * 20 * DAY) / nodes].map((ms) => timestamp(Date.now() + ms));
  const { metadata, ...rest } = claim(`booking-${index}`, 1, { startsAt: from, endsAt: until });
  const status = { phase: 'Booked', nodeName: nodeName(index), allocation: { count: 1, from, until } };
  return { ...rest, metadata: { ...metadata, finalizers: [FINALIZER.claim] }, status };
}

export const calendar: Section = async ({ nodes: sizes, calls, rounds }) => {
  const nodes = sizes.at(-1)!;
  progress(`calendar, ${count(nodes)} nodes`);
  const life = stopper();
  try {
    const bookings = range(nodes).map((index) => booking(index, nodes));
    const [plain, booked] = [
      await fleetOf(nodes, nodes, life.signal),
      await fleetOf(nodes, nodes, life.signal, bookings),
    ];
    const { cluster } = booked;
    const [without, beside, searches] = [[], [], []] as number[][];
    // The first rounds warm the compiler up, and are not counted.
    while (searches.length < 3 * rounds + 2) {
      without.push(await plain.filter(calls));
      beside.push(await booked.filter(calls));
      const cpu = await cpuOf(() => {
        const demand = demandOf(
          cluster,
          orderRequest('default', 'l40s', 8, undefined, { duration: 14 * DAY }),
        );
        if (!(earliestStart(cluster, demand, Date.now()) > Date.now() + DAY))
          throw new Error('it found no start');
      });
      searches.push(cpu / 1000);
    }
    const fleet = `${count(nodes)} nodes and as many bookings`;
    return [
      atMost(1.2, `CPU for one filter decision with ${fleet}, to none`, ratios(beside, without).slice(2)),
      atMost(100, `CPU to find the earliest start with ${fleet}`, searches.slice(2), ' ms'),
    ];
  } finally {
    life.abort();
  }
};
