// Extenders as the chart runs them: behind a Service, over mutual TLS.
//
// The stand-in for the Service counts new connections and gives them to each replica in turn, beginning with the
// follower.
import { randomUUID } from 'node:crypto';
import { freePort } from '../../src/sandbox/ports.js';
import { startProxy } from '../chaos/proxy.js';
import { call } from '../server/client.js';
import { startOurs, usageOf, WITH_PROBE } from './ours.js';
import { here, type Rig } from './rig.js';

const SERVICE = 'gpu-ledger.gpu-ledger.svc';

async function certificates({ plane }: Rig) {
  const write = (name, { cert, key }) => [plane.write(`${name}.crt`, cert), plane.write(`${name}.key`, key)];
  const [cert, key] = write('serving', await plane.authority.server([SERVICE]));
  const [certFile, keyFile] = write('scheduler', await plane.authority.client('scheduler'));
  const caFile = plane.write('extender-ca.crt', plane.authority.cert);
  return { cert, key, tls: { caFile, certFile, keyFile, serverName: SERVICE } };
}

/** A stand-in for a Service, which gives each new connection to the next port. */
async function startService(ports: readonly number[]) {
  let connections = 0;
  const proxy = await startProxy(() => ports[connections++ % ports.length]);
  return { url: `https://127.0.0.1:${proxy.port}`, connections: () => connections, close: proxy.close };
}

export async function startFloor(rig: Rig) {
  const [{ cert, key, tls }, port] = [await certificates(rig), await freePort()];
  const script = [here('floor.ts'), rig.plane.kubeconfig, `${port}`, cert, key, tls.caFile];
  const args = [...WITH_PROBE, '--import', import.meta.resolve('tsx'), ...script];
  const child = rig.plane.spawn('floor', process.execPath, args);
  await child.until('the floor', () => child.output().includes('listening'));
  const service = await startService([port]);
  return {
    ...service,
    tls,
    leader: undefined,
    usages: async () => [await usageOf(child)],
    stop: () => (service.close(), child.stop()),
  };
}

/** A leader and a follower, in that order. The scheduler's first connection goes to the follower. */
export async function startReplicas(rig: Rig) {
  const { cert, key, tls } = await certificates(rig);
  const shared = [
    `--tls-cert-file=${cert}`,
    `--tls-key-file=${key}`,
    `--client-ca=${tls.caFile}`,
    '--client-names=scheduler',
    '--leader-elect',
    // The Lease of the run before has yet to expire.
    `--leader-elect-name=${randomUUID()}`,
  ];
  const started = await Promise.all(
    [await freePort(), await freePort()].map(async (port) => {
      const own = [`--tls-listen=127.0.0.1:${port}`, `--advertise-url=https://127.0.0.1:${port}`];
      const replica = await startOurs(rig, [...shared, ...own]);
      await replica.until('readiness', async () => (await call(`${replica.url}/readyz`)).status === 200);
      return { ...replica, port, leads: (await replica.metrics())('gpu_ledger_leader') };
    }),
  );
  const [leader, follower] = started.toSorted((a, b) => b.leads - a.leads);
  const service = await startService([follower.port, leader.port]);
  return {
    ...service,
    tls,
    leader,
    usages: () => Promise.all([leader.usage(), follower.usage()]),
    stop: () => (service.close(), Promise.all([leader.stop(), follower.stop()])),
  };
}
