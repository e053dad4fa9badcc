// The node is a set of Linux namespaces whose root is an unprivileged user of this machine. So kubelet cannot
// touch the machine's cgroups, sysctls or network, and everything ends with the first process.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';

/** Who the node's root is on this machine. The next 65535 IDs are the node's too. */
export const NODE_ROOT = 1_500_000_000;
export const NODE = 'n1';
/** It exists only in the node's network namespace, which has no way out. */
export const ADDRESS = '10.200.0.1';

const PREPARE = `
  mount -t proc proc /proc
  for folder in /run /var/lib /var/log /opt /usr/libexec; do mount -t tmpfs -o mode=755 tmpfs $folder; done
  mount --bind /dev/null /dev/kmsg
  mkdir -p /var/lib/kubelet/device-plugins
  mount --bind "$1/device-plugins" /var/lib/kubelet/device-plugins
  mount --bind "$1/bus" /sys/bus
  mount --make-rshared /
  hostname ${NODE}
  ip link set lo up
  ip link add node type bridge
  ip address add ${ADDRESS}/24 dev node
  ip link set node up
  ip route add default via 10.200.0.254
  echo 1 > /proc/sys/net/ipv4/ip_forward
`;

/** Arguments for nsenter, before a command that is to run on the node whose first process this is. */
export const entering = (pid: number | string) => [
  `--target=${pid}`,
  ...['--user', '--mount', '--net', '--pid', '--uts', '--ipc', '--'],
];

/** Keeps namespaces alive until the end of its input, which also comes when this process is killed. */
export async function hold(file: string, args: string[]) {
  const child = spawn(file, [...args, 'bash', '-c', 'read -r pid _ </proc/self/stat; echo $pid; cat; exit'], {
    cwd: '/',
    detached: true,
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const closed = once(child, 'close');
  const pid = await Promise.race([once(child.stdout, 'data').then(Number), closed.then(() => 0)]);
  if (!pid) throw new Error(`this machine does not allow the node's namespaces: ${file} ${args.join(' ')}`);
  return { pid, end: () => (child.stdin.end(), closed) };
}

export async function createNamespaces(folder: string) {
  const user = await hold('unshare', ['--user']);
  for (const map of ['uid_map', 'gid_map']) writeFileSync(`/proc/${user.pid}/${map}`, `0 ${NODE_ROOT} 65536`);
  const others = ['--mount', '--net', '--pid', '--uts', '--ipc', '--kill-child'];
  const first = await hold('nsenter', [`--target=${user.pid}`, '--user', 'unshare', ...others]).finally(
    user.end,
  );
  execFileSync('nsenter', [...entering(first.pid), 'sh', '-ec', PREPARE, 'prepare', folder]);
  return first;
}
