import { expect, test } from '@jest/globals';
import { packagePath } from '../../src/runtime/package.js';
import { run } from '../e2e/support/run.js';
import { atMost, quantile, ratios, spread } from './figures.js';

test('figures are medians with their ranges, and ratios are taken round by round', () => {
  expect([quantile([4, 1, 3, 2], 0.5), quantile([10, 0], 0.99)]).toEqual([2.5, 9.9]);
  expect([spread([1234, 2, 30], ' ms'), spread([2])]).toEqual(['30 ms (2–1,230)', '2']);
  expect(atMost(2, 'cost', ratios([2, 30, 8], [1, 10, 8]))).toMatchObject({
    figure: '2× (1–3)',
    target: { met: true },
  });
});

test('a tiny run of the benchmark measures everything', async () => {
  const flags =
    '--sections all --nodes 4 --pods 6 --bursts 1 --rounds 1 --calls 4 --other-pods 4 --waiting 4 --lifetimes 9 --orders 500 --intervals 50 --rows 100 --scales 0.01 --rest 0 --lease-duration 3s';
  const { code, stdout, stderr } = await run(
    process.execPath,
    ['--import', 'tsx', packagePath('test/bench/main.ts'), ...flags.split(' ')],
    { env: { ...process.env, KUBECONFIG: '/dev/null' } },
  );
  expect({ code, stderr }).toMatchObject({ code: 0 });
  for (const what of [
    '8-GPU orders',
    'one watch event',
    'API writes',
    'SIGKILL',
    'longest block',
    'earliest start',
    'made by moves',
    'Heap',
    'in PostgreSQL',
    'VMs',
    'Refused',
    'p99',
    'Start-up',
    'to the floor',
    'clients poll',
    'pods without GPUs',
  ])
    expect(stdout).toMatch(new RegExp(`^\\|[^|]*${what}[^|]*\\| \\d`, 'm'));
  expect(stdout).not.toContain('NaN');
}, 400_000);
