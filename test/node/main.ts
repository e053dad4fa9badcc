// npm run test:node. It builds the images, makes the node's namespaces, and runs the tests in its network.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdirSync } from 'node:fs';
import { packagePath } from '../../src/runtime/package.js';
import { openWorkspace } from '../../src/sandbox/workspace.js';
import { writeCards } from './device-plugin.js';
import { buildImages } from './images.js';
import { createNamespaces, NODE_ROOT } from './namespaces.js';
import { gatherPrograms, unmetNeeds } from './programs.js';

process.env.PATH += ':/usr/sbin:/sbin';
// The node's root is nobody here, and must be able to reach its folder.
process.env.TMPDIR = '/tmp';
process.umask(0o022);
const needs = unmetNeeds();
if (needs.length > 0) {
  console.error(['The test on a real node cannot run here. It needs:', ...needs].join('\n  - '));
  process.exit(1);
}

const workspace = openWorkspace();
const { folder } = workspace;
let node: Awaited<ReturnType<typeof createNamespaces>> | undefined;
try {
  await gatherPrograms(folder);
  console.log('Building the images');
  await buildImages(workspace);
  writeCards(`${folder}/bus`);
  mkdirSync(`${folder}/device-plugins`);
  for (const path of [folder, `${folder}/device-plugins`]) chownSync(path, NODE_ROOT, NODE_ROOT);

  console.log('Starting the node');
  node = await createNamespaces(folder);
  const jest = [
    ...[
      '--experimental-vm-modules',
      '--disable-warning=ExperimentalWarning',
      'node_modules/jest/bin/jest.js',
    ],
    // What a failed step leaves open must not keep the node alive.
    ...['--testMatch=**/test/node/*.node.ts', '--verbose', '--runInBand', '--forceExit'],
  ];
  const inNetwork = ['nsenter', `--target=${node.pid}`, '--net', process.execPath, ...jest];
  const tests = spawn('setpriv', ['--pdeathsig=KILL', ...inNetwork], {
    cwd: packagePath(),
    env: { ...process.env, TEST_NODE_PID: String(node.pid), TEST_NODE_FOLDER: folder },
    stdio: 'inherit',
  });
  process.exitCode = (await once(tests, 'close'))[0] ?? 1;
} finally {
  await node?.end();
  await workspace.close();
}
