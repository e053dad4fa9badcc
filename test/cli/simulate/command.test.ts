import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { packagePath } from '../../../src/runtime/package.js';
import { gpuLedger } from '../../e2e/support/run.js';

const folder = mkdtempSync(join(tmpdir(), 'simulate-'));
afterAll(() => rmSync(folder, { recursive: true }));

const simulate = (...flags: string[]) => gpuLedger(['simulate', ...flags]);
function withCsv(content: string | Buffer, ...flags: string[]) {
  writeFileSync(join(folder, 'orders.csv'), content);
  return simulate('--csv', join(folder, 'orders.csv'), ...flags);
}

test('with moves, under 0.5% of 8-GPU orders are refused while enough GPUs are free', async () => {
  const [result] = JSON.parse((await simulate('-o', 'json')).stdout).classes;
  const [spread, bestFit, withMoves] = result.strategies.map(
    ({ largeRefusedPercent }) => largeRefusedPercent,
  );
  expect(result).toMatchObject({ nodes: 64, gpusPerNode: 8, large: 8 });
  expect([withMoves < 0.5, bestFit > 0.5, spread > bestFit]).toEqual([true, true, true]);
});

// When the policy changes, run the commands in docs/simulate.md again.
test('the chart in the docs is what the command draws today', async () => {
  expect((await simulate('-o', 'svg')).stdout).toBe(readFileSync(packagePath('docs', 'packing.svg'), 'utf8'));
});

test('each class of a CSV file is replayed on its own nodes', async () => {
  const csv =
    '\ufeffarrival\tduration\tcount\tclass\n0\t9\t1\tL40S\n0\t9\t1\tL40S\n1\t9\t8\tL40S\n1\t9\t8\th100\n';
  const { stdout } = await withCsv(Buffer.from(csv, 'utf16le'), '--nodes', '2', '--fleet', 'h100=3x4');
  expect(stdout).toMatch(/^h100: 1 order on 3 nodes of 4 GPUs[^]*1 order wanted more GPUs than a node has/);
  expect(stdout).toMatch(
    /l40s: 3 orders on 2 nodes of 8 GPUs; large is 8 or more\n.*\nspread +100.00% \(1\/1\) +14.0 +12.5% +1 +0\n/,
  );
  expect(stdout).toContain('nothing can move');
});

test('a hold with no end keeps its GPUs to the last', async () => {
  const refusedWith = async (end) => {
    const csv = `start,end,count\n2025-03-01,${end},8\n2025-06-01,2025-06-02,8\n`;
    return JSON.parse((await withCsv(csv, '--nodes', '1', '-o', 'json')).stdout).classes[0].strategies[0]
      .refused;
  };
  expect([await refusedWith(''), await refusedWith('2025-06-01')]).toEqual([1, 0]);
});

test('a class’s name stays text in a table and in a chart', async () => {
  const csv = 'arrival,duration,count,class\n0,1,1,<b>&\u001b[2j';
  expect((await withCsv(csv)).stdout).toContain('<b>&\\u001b[2j: 1 order');
  expect((await withCsv(csv, '-o', 'svg')).stdout).toContain('>&#60;b&#62;&#38;\\u001b[2j: 1 order');
});

test('--wait gives the waits of each size, without earmarks and with them', async () => {
  const csv =
    'arrival,duration,count,replicas,class\n0,3h,1,,\u001b\n0,1h,8,2,\u001b\n2h,3d,1,,\u001b\n2h,1h,9,,\u001b';
  const { stdout } = await withCsv(csv, '--wait', '--nodes', '2', '--reserve-after', '90m');
  expect(stdout).toMatch(/^\\u001b: 4 orders as template claims on 2 nodes of 8 GPUs; demand is/);
  expect(stdout).toMatch(/Without earmarks: 6.3% of the fleet is held\n[^]*\n2x8 +1 +3.1d +3.1d +3.1d +1\n/);
  expect(stdout).toMatch(/With reserveAfter 1h30m: [^]*\n2x8 +1 +3.0h [^]*1 order of 9 never found room/);
});

test('--wait generates orders at the demand that it is given', async () => {
  const flags = '--wait --orders 300 --nodes 4 --demand 70 --mix 1=9,2x8=1 --reserve-after 1h,2h -o json';
  const [result] = JSON.parse((await simulate(...flags.split(' '))).stdout).classes;
  expect(result).toMatchObject({ orders: 300, demandPercent: 70, claims: 'template' });
  expect(result.runs.map(({ reserveAfterSeconds }) => reserveAfterSeconds)).toEqual([null, 3600, 7200]);
});

test('--lend gives the use of the fleet, without lending and with it', async () => {
  const csv = 'arrival,duration,count,idle,class\n0,20h,8,2h-6h,\u001b\n10h,1h,1,,\u001b';
  const flags = '--lend --nodes 1 --after-idle 1h --notice 1h --borrower-duration 9h --checkpoint-every 90m';
  const { stdout } = await withCsv(csv, ...flags.split(' '), '--borrowers', '2', '--borrower-gpus', '2');
  expect(stdout).toMatch(
    /^\\u001b: 2 orders in 10.0h on 1 node of 8 GPUs\nafterIdle 1h, notice 1h; 2 borrowers of 2 GPUs for 9h\n/,
  );
  expect(stdout).toMatch(
    /\noff +60.0% +60.0% +0.0% +1 +0\/2 +0s +0\non +70.0% +50.0% +20.0% +1 +1\/2 +60.0m +2\n/,
  );
  expect(stdout).toContain(
    'last checkpoint (every 1h30m): 4.0 of 16.0 GPU-hours borrowed, 5.0% of the fleet.',
  );
});

test('--lend generates orders, and has the defaults of a class', async () => {
  const flags = '--lend --orders 40 --nodes 2 --mix 1=1 -o json';
  const [result] = JSON.parse((await simulate(...flags.split(' '))).stdout).classes;
  expect(result).toMatchObject({
    orders: 40,
    afterIdleSeconds: 600,
    noticeSeconds: 30,
    borrowers: { number: null },
  });
  expect(result.withLending.inUsePercent).toBeGreaterThan(90);
});

test('a wrong file is named with its line', async () => {
  expect(await withCsv('arrival,duration,count\n0,1,many')).toEqual({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(/^error: .*orders\.csv: line 2: count "many" must be.*\n$/),
  });
});

test.each([
  '--nodes 0',
  '--fill 0.9',
  '--mix 1,2',
  '--gpus-per-node 4',
  '--fleet h100=2x8',
  '--csv orders.csv --seed 2',
  '--reserve-after 1h',
  '--mix 4x8=1',
  '--fill 90 --wait',
  '--idle 10 --wait',
  '--demand 1.1 --wait',
  '--wait -o svg',
  '--nodes-per-domain 2 --wait --mix 4x8=1',
  '--notice 1m',
  '--lend --wait',
  '--demand 90 --lend',
  '--lend -o svg',
  '--borrower-gpus 9 --lend',
  '--checkpoint-every 4h --lend',
])('%s is refused in one line that names the flag', async (flags) => {
  const { code, stderr } = await simulate(...flags.split(' '));
  expect([code, stderr.trim().split('\n')]).toEqual([2, [expect.stringContaining(flags.split(' ')[0]!)]]);
});
