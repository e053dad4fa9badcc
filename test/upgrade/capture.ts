// Records a release in releases/. Write releases/COMMIT/changed-values.yaml first, then run:
//
//   RELEASE=/path/to/its/built/checkout npm run jest -- --testMatch '**/upgrade/capture.ts'
//
// Jest runs it because it uses the end-to-end tests' cluster and stand-ins.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, test } from '@jest/globals';
import { format, resolveConfig } from 'prettier';
import { Document, visit } from 'yaml';
import { installCrds } from '../../src/sandbox/crds.js';
import { useHosts } from '../agent/host.js';
import { useCluster } from '../e2e/support/cluster.js';
import { Build } from './build.js';
import { fixture, fixturePath } from './fixtures.js';
import { HISTORY_CLUSTER, makeHistory } from './history.js';
import { serve, servedSurface } from './served-surface.js';
import { chartSurface, commandSurface, crdSurface, defaultValues, leavesOf } from './static-surface.js';
import { dump, noMoveIsLeft, restore } from './stored.js';

if (!process.env.RELEASE) throw new Error('set RELEASE to the folder of a built release');
const root = resolve(process.env.RELEASE);
const release = execFileSync('git', ['rev-parse', '--short=7', 'HEAD'], { cwd: root }).toString().trim();
const build = new Build(root);
const newHost = useHosts();
const before = useCluster({ ...HISTORY_CLUSTER, crds: ['kubevirt'] });
const after = useCluster({ crds: ['kubevirt'] });

async function save(name: string, content: object) {
  const document = new Document(content, { aliasDuplicateObjects: false });
  document.commentBefore = ` Captured from release ${release} by capture.ts. Do not edit.`;
  visit(document, { Collection: (_key, node) => void (node.flow = JSON.stringify(node).length < 90) });
  const filepath = fixturePath(release, name);
  const options = { ...(await resolveConfig(filepath)), filepath };
  writeFileSync(filepath, await format(document.toString({ lineWidth: 110 }), options));
}

test('its commands, CRDs and chart', async () => {
  const values = defaultValues(build);
  const changed = fixture(release, 'changed-values');
  for (const [path, value] of leavesOf(values)) {
    expect(changed).toHaveProperty(path);
    expect(changed).not.toHaveProperty(path, value);
  }
  await save('values', values);
  await save('chart', await chartSurface(build, release));
  await save('commands', await commandSurface(build));
  await save('crds', await crdSurface(build));
});

test('what it stores', async () => {
  await installCrds(before.api, await build.crds());
  await makeHistory(build, before, newHost());
  await save('objects', { capturedAt: new Date().toISOString(), objects: await dump(before) });
});

// It is asked in the state in which the tests will ask its successors.
test('what it answers', async () => {
  await installCrds(after.api, await build.crds());
  await restore(after, release);
  const serving = await serve(build, after);
  await noMoveIsLeft(after);
  await save('served', await servedSurface(build, after, serving, newHost()));
});
