// The images that the node runs, built with buildah and with no registry of images.
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { packagePath } from '../../src/runtime/package.js';
import { findProgram } from '../../src/sandbox/programs/find.js';
import type { Workspace } from '../../src/sandbox/workspace.js';
import { hold } from './namespaces.js';
import { copyProgram, IN_CLONE, librariesOf, RELEASE } from './programs.js';

const BASE = 'localhost/node';

const npmConfig = (key: string) => execFileSync('npm', ['config', 'get', key], { encoding: 'utf8' }).trim();

/** ldd does not name the loader of a program that has no library, so the shell's is taken too. */
function fillProgram(root: string, program: string): void {
  for (const library of [...copyProgram(program, `${root}/usr/local`), ...librariesOf('/bin/sh')])
    fs.cpSync(fs.realpathSync(library), root + library);
}

/** Stands in for the Dockerfile's base image: the same major version of Node, with npm and a shell. */
async function fillBase(root: string, busybox: string): Promise<void> {
  const [, major] = /NODE_IMAGE=node:(\d+)/.exec(fs.readFileSync(packagePath('Dockerfile'), 'utf8'));
  const node = await findProgram({ program: 'node', conda: `nodejs=${major}`, exact: true });
  fillProgram(root, node);
  const npm = 'lib/node_modules/npm';
  fs.cpSync(join(dirname(node), '..', npm), `${root}/usr/local/${npm}`, { recursive: true });
  fs.symlinkSync(`../${npm}/bin/npm-cli.js`, `${root}/usr/local/bin/npm`);
  fillShell(root, busybox);
}

function fillShell(root: string, busybox: string): void {
  copyProgram(busybox, root);
  for (const folder of ['usr/bin', 'tmp']) fs.mkdirSync(`${root}/${folder}`, { recursive: true });
  for (const path of ['bin/sh', 'bin/sleep', 'usr/bin/env'])
    fs.symlinkSync('/bin/busybox', `${root}/${path}`);
}

/** Leaves an archive of each image in `folder/images`, and the last release's source in `folder/release`. */
export async function buildImages(workspace: Workspace): Promise<void> {
  for (const name of ['build', 'memory', 'images', 'release']) fs.mkdirSync(`${workspace.folder}/${name}`);
  // buildah's store, mounts and children end with these namespaces.
  const builder = await hold('unshare', ['--mount', '--pid', '--kill-child']);
  const inside = [`--target=${builder.pid}`, '--mount', '--pid', '--'];
  try {
    execFileSync('nsenter', [...inside, 'mount', '-t', 'proc', 'proc', '/proc']);
    execFileSync('nsenter', [...inside, 'mount', '-t', 'tmpfs', 'tmpfs', `${workspace.folder}/memory`]);
    await buildAll(workspace, inside);
  } finally {
    await builder.end();
  }
}

async function buildAll(workspace: Workspace, inside: string[]): Promise<void> {
  const { folder } = workspace;
  const [scratch, memory] = [`${folder}/build`, `${folder}/memory`];
  const trust = workspace.write('policy.json', '{"default":[{"type":"insecureAcceptAnything"}]}');
  const env = { ...process.env, TMPDIR: memory, BUILDAH_ISOLATION: 'chroot' };
  const store = [`--root=${memory}/store`, `--runroot=${memory}/run`, '--storage-driver=overlay'];
  const buildah = async (verb: string, ...args: string[]) => {
    const all = [...inside, 'buildah', ...store, verb, `--signature-policy=${trust}`, ...args];
    const child = workspace.spawn('buildah', 'nsenter', all, env);
    if ((await child.exited).code !== 0) throw new Error(`buildah ${verb} failed:\n${child.output()}`);
  };
  const build = (name: string, context: string, ...flags: string[]) =>
    buildah('build', '--pull=never', '--network=host', `--tag=${name}`, ...flags, context);
  const save = (name: string) =>
    buildah('push', name, `docker-archive:${folder}/images/${name.replace(/\W/g, '-')}.tar:${name}`);
  const fromFiles = async (name: string, fill: (root: string) => unknown, ...lines: string[]) => {
    const context = fs.mkdtempSync(`${scratch}/context-`);
    await fill(`${context}/root`);
    const path = 'ENV PATH=/usr/local/bin:/usr/bin:/bin';
    fs.writeFileSync(`${context}/Dockerfile`, ['FROM scratch', 'COPY root /', path, ...lines].join('\n'));
    await build(name, context);
  };

  const busybox = `${folder}/bin/busybox`;
  const scheduler = `${folder}/bin/kube-scheduler`;
  const [version] = /v[\d.]+/.exec(execFileSync(scheduler, ['--version'], { encoding: 'utf8' }));
  const standIns: Parameters<typeof fromFiles>[] = [
    ['localhost/shell:1', (root) => fillShell(root, busybox), 'ENTRYPOINT ["sleep", "1000000"]'],
    [`registry.k8s.io/kube-scheduler:${version}`, (root) => fillProgram(root, scheduler)],
  ];
  for (const image of standIns) await fromFiles(...image).then(() => save(image[0]));

  // `npm ci` in the checkout has filled the cache. Whatever it lacks comes from the same registry.
  const { NODE_EXTRA_CA_CERTS: authorities } = process.env;
  const settings = ['cache=/npm', 'prefer_offline=true', 'audit=false', 'update_notifier=false'];
  await fromFiles(
    BASE,
    async (root) => {
      await fillBase(root, busybox);
      if (authorities) fs.cpSync(fs.realpathSync(authorities), `${root}/authorities.pem`);
    },
    ...[...settings, `registry=${npmConfig('registry')}`].map((setting) => `ENV npm_config_${setting}`),
    ...(authorities ? ['ENV NODE_EXTRA_CA_CERTS=/authorities.pem'] : []),
  );

  const archive = `${scratch}/release.tar`;
  execFileSync('git', [...IN_CLONE, 'archive', `--output=${archive}`, RELEASE]);
  execFileSync('tar', ['-xf', archive, '-C', `${folder}/release`]);
  const flags = [`--build-arg=NODE_IMAGE=${BASE}`, `--volume=${npmConfig('cache')}:/npm`];
  const ours = (name: string, context: string) => build(name, context, ...flags).then(() => save(name));
  await Promise.all([
    ours('localhost/gpu-ledger:current', packagePath()),
    ours(`localhost/gpu-ledger:${RELEASE}`, `${folder}/release`),
  ]);
}
