import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { packagePath, version } from '../../src/runtime/package.js';
import { findProgram } from '../../src/sandbox/programs/find.js';
import { run } from '../e2e/support/run.js';

const IMAGE = 'registry.example.com/acme/gpu-ledger';
const clone = mkdtempSync(`${tmpdir()}/gpu-ledger-release-`);
let helm: string, actionlint: string;

beforeAll(async () => {
  [helm, actionlint] = [await findProgram('helm'), await findProgram('actionlint')];
  for (const path of ['.github', 'manifests', 'dist', 'package-lock.json', 'CHANGELOG.md'])
    cpSync(packagePath(path), `${clone}/${path}`, { recursive: true });
  // Packing would build, and other tests are running the build that there is.
  const manifest = JSON.parse(readFileSync(packagePath('package.json'), 'utf8'));
  writeFileSync(`${clone}/package.json`, JSON.stringify({ ...manifest, scripts: {} }));
}, 600_000);
afterAll(() => rmSync(clone, { recursive: true }));

const pack = (tag) =>
  run(`${clone}/.github/pack`, [tag, IMAGE, `${clone}/out`], {
    env: { PATH: `${dirname(helm)}:${process.env.PATH}` },
  });

test('the workflows pass actionlint', async () => {
  const files = ['ci', 'release'].map((name) => packagePath(`.github/workflows/${name}.yaml`));
  expect(await run(actionlint, files)).toEqual({ code: 0, stdout: '', stderr: '' });
});

test('a release has a chart that names its image, the npm package and an SBOM, with their checksums', async () => {
  expect(await pack(version)).toMatchObject({ code: 0 });
  const { stdout: checked } = await run('sh', ['-c', 'cd "$0" && sha256sum -c SHA256SUMS', `${clone}/out`]);
  expect(checked.trim().split('\n').sort()).toEqual(
    [`${version}.cdx.json`, `${version}.tgz`, `chart-${version}.tgz`].map((end) => `gpu-ledger-${end}: OK`),
  );
  const { stdout: values } = await run(helm, [
    'show',
    'values',
    `${clone}/out/gpu-ledger-chart-${version}.tgz`,
  ]);
  expect(parse(values).image.repository).toBe(IMAGE);
  const { components } = JSON.parse(readFileSync(`${clone}/out/gpu-ledger-${version}.cdx.json`, 'utf8'));
  const names = components.map(({ name }) => name);
  expect([names.includes('express'), names.includes('jest')]).toEqual([true, false]);
});

test("a tag that is not the package's version is refused", async () => {
  expect(await pack('99.0.0')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('the tag says 99.0.0'),
  });
});
