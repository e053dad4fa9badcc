import { chmodSync, mkdirSync, readdirSync } from 'node:fs';
import { afterEach, beforeAll, beforeEach, expect, test } from '@jest/globals';
import { findProgram } from '../../src/sandbox/programs/find.js';
import { BINARY } from '../../src/sandbox/serve.js';
import { openWorkspace, type Workspace } from '../../src/sandbox/workspace.js';
import { eventually } from './support/cluster.js';
import { processesNaming } from './support/processes.js';
import { run } from './support/run.js';

let workspace: Workspace;
let temporary: string;

beforeAll(async () => {
  for (const program of ['etcd', 'kube-apiserver', 'kube-scheduler', 'kubectl']) await findProgram(program);
}, 600_000);
beforeEach(() => {
  workspace = openWorkspace();
  mkdirSync((temporary = `${workspace.folder}/tmp`));
});
afterEach(() => workspace.close());

function demo(flags: string[], env = {}) {
  return workspace.spawn('demo', process.execPath, [BINARY, 'demo', ...flags], {
    ...process.env,
    TMPDIR: temporary,
    ...env,
  });
}

function expectNothingLeft() {
  expect([readdirSync(temporary), processesNaming(temporary)]).toEqual([[], []]);
}

test('the demo tells its story and leaves nothing behind', async () => {
  const child = demo([]);
  expect([await child.exited, child.output()]).toEqual([
    { code: 0, signal: null },
    expect.stringMatching(/--keep/),
  ]);
  expect(
    child
      .output()
      .match(/(?<=gpu-1 {3})\S( \S){7}/g)
      ?.map((row) => row.replaceAll(' ', '')),
  ).toEqual([...'□■□□◆■■▲▲▲▲▲'].map((symbol) => symbol.repeat(8)));
  expect(child.output()).toMatch(
    /kube-scheduler: 0\/3 nodes are available.*the claim: .*gpu.cozystack.io\/l40s/s,
  );
  expect(child.output()).toMatch(
    /gpu-2 .*cordoned\n.*gpu-3 +□ □ · · +claim acme\/serve\n.*billed +2 GPUs to acme/,
  );
  expect(child.output()).toMatch(
    /◆ +claim acme\/train; lent to pod batch\/sweep\n.*\n.*\n.*billed +8 GPUs to acme/,
  );
  expect(child.output()).toMatch(/gpu-3 +□ □ □ □ +claim acme\/serve\n.*billed +4 GPUs to acme/);
  expect(child.output()).toMatch(/gpu-3 +□ □ □ □ +claim lab\/tune\n.*billed +4 GPUs to lab[^;\n]*\n/);
  // At a euro a GPU-second, eight GPUs cost a multiple of eight.
  const cost = (name) => Number(new RegExp(` ${name} .* (\\d+)\\.00 EUR`).exec(child.output())?.[1]);
  expect([cost('render') % 8, cost('serve') % 2]).toEqual([0, 0]);
  expect(child.output()).toMatch(/batch +sweep +l40s +borrowed /);
  expect(child.output()).toMatch(/Total: [\d.]+ GPU-hours \(.* borrowed\), \d+\.00 EUR/);
  expectNothingLeft();
});

test('with --keep, the commands that it suggests work, until Ctrl-C', async () => {
  const child = demo(['--keep']);
  const suggested = await child.until(
    'the invitation',
    () => /another terminal:(.*uncordon.*)/s.exec(child.output())?.[1] ?? false,
  );
  const lines = suggested.match(/^ {4}\S.*/gm) ?? [];
  const shell = (...commands: string[]) => run('sh', ['-ec', [...lines.slice(0, 2), ...commands].join('\n')]);
  expect(processesNaming(temporary).length).toBeGreaterThanOrEqual(4);

  for (const line of lines.slice(2))
    expect([line, await shell(line)]).toMatchObject([line, { code: 0, stderr: '' }]);
  await eventually(async () =>
    expect((await shell('kubectl get pod notebook -n acme')).stdout).toContain('Running'),
  );
  const page = await fetch(/http:\S+\/ledger/.exec(child.output())?.[0] ?? '', {
    headers: { accept: 'text/html' },
  });
  expect([page.status, page.headers.get('content-type')]).toEqual([
    200,
    expect.stringContaining('text/html'),
  ]);

  expect(await child.stop('SIGINT')).toEqual({ code: 0, signal: null });
  expectNothingLeft();
});

test('Ctrl-C while it starts leaves nothing behind', async () => {
  const child = demo([]);
  await child.until('the API server', () =>
    processesNaming(temporary).some((line) => line.includes('kube-apiserver')),
  );
  expect(await child.stop('SIGINT')).toEqual({ code: 130, signal: null });
  expectNothingLeft();
});

test('a program that cannot run fails it, in one line that gives the cause', async () => {
  chmodSync(workspace.write('etcd', '#!/bin/sh\necho no space left on device; exit 1\n'), 0o755);
  const child = demo([], { GPU_LEDGER_K8S_BIN: workspace.folder });
  expect((await child.exited).code).toBe(1);
  expect(child.output()).toMatch(/^error: etcd exited with 1: no space left on device$/m);
  expectNothingLeft();
});
