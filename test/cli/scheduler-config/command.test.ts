import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { schedulerConfiguration } from '../../../src/api/scheduler-configuration.js';
import { gpuLedger } from '../../e2e/support/run.js';

const folder = mkdtempSync(join(tmpdir(), 'scheduler-config-'));
afterAll(() => rmSync(folder, { recursive: true }));

const kubeadm = readFileSync(new URL('kubeadm.yaml', import.meta.url), 'utf8');
const url = 'http://127.0.0.1:8888';
const print = (...flags) => gpuLedger(['scheduler-config', '--url', url, '--resource', 'a.io/x', ...flags]);

function file(content) {
  writeFileSync(join(folder, 'config.yaml'), content);
  return join(folder, 'config.yaml');
}

test('it prints the configuration that the end-to-end tests give the real scheduler', async () => {
  const { stdout } = await print('b.io/y', '--resource', 'c.io/z,a.io/x');
  expect(parse(stdout)).toEqual(schedulerConfiguration({ url, resources: ['a.io/x', 'b.io/y', 'c.io/z'] }));
});

test("TLS files and the scheduler's kubeconfig are written as given", async () => {
  const tls =
    '--url https://127.0.0.1:8443 --ca-file /ca --cert-file /crt --key-file /key --server-name ledger';
  expect(parse((await print(...tls.split(' '), '--scheduler-kubeconfig', '/conf')).stdout)).toMatchObject({
    clientConnection: { kubeconfig: '/conf' },
    extenders: [
      {
        enableHTTPS: true,
        tlsConfig: { caFile: '/ca', certFile: '/crt', keyFile: '/key', serverName: 'ledger' },
      },
    ],
  });
});

test('--in-place rewrites the file, here one that PowerShell saved', async () => {
  const path = file(Buffer.from(`\ufeff${kubeadm}`, 'utf16le'));
  expect(await print('--merge', path, '--in-place')).toEqual({ code: 0, stdout: '', stderr: '' });
  expect(readFileSync(path, 'utf8')).toMatch(/^# The scheduler of the München.*name: a.io\/x/s);
});

test('--mode switches an existing entry to observing and back', async () => {
  const path = file(kubeadm);
  const entryIn = async (mode) => {
    await print('--merge', path, '--in-place', '--mode', mode);
    return parse(readFileSync(path, 'utf8')).extenders.at(-1);
  };
  const { bindVerb, ...rest } = await entryIn('enforce');
  expect(await entryIn('observe')).toEqual({ ...rest, ignorable: true });
  expect(await entryIn('enforce')).toEqual({ ...rest, bindVerb });
});

test.each([
  ['true', 'enforce', /^warning: the extender at http:..127.0.0.1:9000 is ignorable.*\n$/],
  ['yes', 'enforce', /is ignorable/],
  ['false', 'enforce', /^$/],
  ['true', 'observe', /^$/],
])('beside an extender with ignorable: %s, in %s mode, it says %s', async (ignorable, mode, warning) => {
  const { code, stdout, stderr } = await print(
    '--merge',
    file(`${kubeadm}    ignorable: ${ignorable}\n`),
    '--mode',
    mode,
  );
  expect([code, stderr]).toEqual([0, expect.stringMatching(warning)]);
  expect(parse(stdout).extenders).toHaveLength(2);
});

test.each([
  ['broken', Buffer.from(`${kubeadm}  oops: [`), /line 15/],
  ['in another encoding', Buffer.from(kubeadm, 'latin1'), /not UTF-8/],
  ['too large', Buffer.alloc(2 ** 20 + 1, '#'), /larger than 1 MiB/],
])('a file that is %s is named and left alone', async (_name, content, message) => {
  const path = file(content);
  const { code, stderr } = await print('--merge', path, '--in-place');
  expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
  expect(stderr).toContain(path);
  expect(readFileSync(path).equals(content)).toBe(true);
});

test.each([
  ['--url', 'gpu-ledger:8888'],
  ['--resource', 'nvidia.com/*'],
  ['--resource', 'cpu'],
  ['--cert-file', '/crt'],
  ['--in-place'],
])('%s %s exits with 2 and one line that names the flag', async (...flags) => {
  const { code, stderr } = await print(...flags.filter((flag) => typeof flag === 'string'));
  expect([code, stderr]).toEqual([2, expect.stringMatching(new RegExp(`^.*${flags[0]}.*\\n$`))]);
});
