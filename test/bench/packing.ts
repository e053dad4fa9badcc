// `gpu-ledger simulate` on its default fleet, with another seed in each round.
import { gpuLedger } from '../e2e/support/run.js';
import { atMost, spread } from './figures.js';
import { range } from './fleet.js';
import type { Section } from './plan.js';

const WORKLOAD = '--nodes 64 --gpus-per-node 8 --mix 1=55,2=20,4=15,8=10 --fill 90 --idle 40';

export const packing: Section = async ({ rounds, orders }) => {
  const results: { strategy: string; largeRefusedPercent: number }[] = [];
  for (const seed of range(rounds, 1)) {
    const { code, stdout, stderr } = await gpuLedger(
      `simulate ${WORKLOAD} --orders ${orders} --seed ${seed} --output json`.split(' '),
    );
    if (code !== 0) throw new Error(`simulate failed: ${stderr}`);
    results.push(...JSON.parse(stdout).classes[0].strategies);
  }
  const refused = (name: string) =>
    results.filter(({ strategy }) => strategy === name).map((result) => result.largeRefusedPercent);
  return [
    atMost(0.5, '8-GPU orders refused while enough GPUs are free', refused('best-fit-with-moves'), '%'),
    {
      what: 'The same with no moves; with spreading',
      figure: `${spread(refused('best-fit'), '%')}; ${spread(refused('spread'), '%')}`,
    },
  ];
};
