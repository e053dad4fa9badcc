// The programs of a real node: what this machine must have, and what is fetched into the cache.
import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { packagePath } from '../../src/runtime/package.js';
import { findProgram } from '../../src/sandbox/programs/find.js';

/** The last release, whose image and chart the test upgrades from. */
export const RELEASE = '1d02672';

/** For git, which would refuse root a clone that is another user's. */
export const IN_CLONE = ['-c', 'safe.directory=*', '-C', packagePath()];

const DEBIAN = ['containerd', 'runc', 'containernetworking-plugins', 'busybox-static'];
const KUBERNETES = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kube-proxy', 'kubelet'];

const succeeds = (file: string, ...args: string[]) => spawnSync(file, args).status === 0;

/** What this machine lacks, each as the end of a sentence. */
export function unmetNeeds(): string[] {
  if (process.platform !== 'linux') return ['Linux'];
  const needs: [met: boolean, need: string][] = [
    [process.getuid() === 0, 'root, to map a range of user IDs and to build images'],
    [
      succeeds('unshare', '--user', 'true'),
      'user namespaces, and unshare, nsenter and setpriv from util-linux',
    ],
    [succeeds('ip', '-V'), 'ip, from the package iproute2'],
    [succeeds('nft', '--version'), 'nft, from the package nftables'],
    [succeeds('buildah', '--version'), 'buildah, from the package of that name'],
    [succeeds('dpkg-deb', '--version'), `Debian or Ubuntu, for the packages ${DEBIAN.join(', ')}`],
    [
      succeeds('git', ...IN_CLONE, 'cat-file', '-e', `${RELEASE}^{commit}`),
      `commit ${RELEASE}, the last release, which this clone lacks; if it is shallow, run git fetch --unshallow`,
    ],
  ];
  return needs.flatMap(([met, need]) => (met ? [] : need));
}

/** Unpacked, not installed: installing containerd would start it on this machine. */
function debianPackages(): string {
  const folder = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'gpu-ledger', 'debian');
  if (fs.existsSync(folder)) return folder;
  fs.mkdirSync(dirname(folder), { recursive: true });
  const cwd = fs.mkdtempSync(`${folder}.partial-`);
  try {
    const { status, stderr } = spawnSync('apt-get', ['download', '-qq', ...DEBIAN], { cwd });
    if (status !== 0) throw new Error(`cannot download ${DEBIAN.join(', ')}; run apt-get update.\n${stderr}`);
    for (const file of fs.readdirSync(cwd)) execFileSync('dpkg-deb', ['-x', file, 'root'], { cwd });
    fs.renameSync(`${cwd}/root`, folder);
  } finally {
    fs.rmSync(cwd, { recursive: true });
  }
  return folder;
}

export const librariesOf = (file: string): string[] =>
  spawnSync('ldd', [file], { encoding: 'utf8' }).stdout.match(/\/\S+(?= \(0x)/g) ?? [];

/** Copies a program to `prefix/bin`, and the libraries of its own package to `prefix/lib`. Returns the others. */
export function copyProgram(file: string, prefix: string): string[] {
  const copy = (from: string, folder: string) => {
    fs.mkdirSync(join(prefix, folder), { recursive: true });
    fs.copyFileSync(from, join(prefix, folder, basename(from)));
    fs.chmodSync(join(prefix, folder, basename(from)), 0o755);
  };
  copy(file, 'bin');
  const libraries = librariesOf(file);
  const isSystem = (library: string) => /^(\/usr)?\/lib(64)?\//.test(library);
  for (const library of libraries) if (!isSystem(library)) copy(library, 'lib');
  return libraries.filter(isSystem);
}

export const helm3 = () => findProgram({ program: 'helm', conda: 'kubernetes-helm=3.15', exact: true });

/** Fills `folder/bin` and `folder/cni`. The node's root is nobody here, and could not read the cache. */
export async function gatherPrograms(folder: string): Promise<void> {
  const debian = debianPackages();
  const unpacked = (...paths: string[]) => paths.map((path) => join(debian, path)).find(fs.existsSync);
  for (const name of ['etcd', 'coredns', ...KUBERNETES]) copyProgram(await findProgram(name), folder);
  for (const name of ['containerd', 'containerd-shim-runc-v2', 'ctr', 'runc', 'busybox'])
    copyProgram(unpacked(`usr/bin/${name}`, `usr/sbin/${name}`, `bin/${name}`), folder);
  for (const name of ['ptp', 'host-local', 'loopback'])
    fs.cpSync(unpacked(`usr/lib/cni/${name}`), join(folder, 'cni', name));
  await Promise.all([findProgram('helm'), findProgram('kubectl'), helm3()]);
}
