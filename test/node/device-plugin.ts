// A stand-in for a GPU device plugin, and for its cards in sysfs. A container finds its cards in $GPUS.
import { chmodSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { credentials, loadPackageDefinition, Server, ServerCredentials } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { packagePath } from '../../src/runtime/package.js';
import { eventually } from '../../src/sandbox/eventually.js';

export const RESOURCE = 'nvidia.com/L40S';
export const CARDS = Array.from({ length: 8 }, (_, index) => `0000:1${index}:00.0`);

export function writeCards(bus: string): void {
  for (const address of CARDS) {
    const card = `${bus}/pci/devices/${address}`;
    mkdirSync(card, { recursive: true });
    for (const [file, id] of Object.entries({ class: '0x030200', vendor: '0x10de', device: '0x26b9' }))
      writeFileSync(`${card}/${file}`, `${id}\n`);
  }
}

const { Registration, DevicePlugin } = loadPackageDefinition(
  loadSync(packagePath('test/node/device-plugin.proto')),
).v1beta1;

export function devicePlugin(folder: string) {
  const socket = `${folder}/gpus.sock`;
  let failed: string[] = [];
  let server: Server | undefined;
  let watcher;
  const list = () =>
    watcher?.write({
      cards: CARDS.map((id) => ({ id, health: failed.includes(id) ? 'Unhealthy' : 'Healthy' })),
    });
  const stop = () => server?.forceShutdown();

  async function register() {
    stop();
    rmSync(socket, { force: true });
    server = new Server();
    server.addService(DevicePlugin.service, {
      GetDevicePluginOptions: (_, answer) => answer(null, {}),
      ListAndWatch: (call) => ((watcher = call), list()),
      Allocate: ({ request }, answer) =>
        answer(null, { containers: request.containers.map(({ ids }) => ({ env: { GPUS: ids.join() } })) }),
    });
    await promisify(server.bindAsync).call(server, `unix://${socket}`, ServerCredentials.createInsecure());
    chmodSync(socket, 0o777);
    const kubelet = new Registration(`unix://${folder}/kubelet.sock`, credentials.createInsecure(), {
      'grpc.use_local_subchannel_pool': 1,
    });
    const plugin = { version: 'v1beta1', endpoint: 'gpus.sock', resourceName: RESOURCE };
    await promisify(kubelet.Register)
      .call(kubelet, plugin)
      .finally(() => kubelet.close());
  }

  return {
    /** A kubelet that starts removes every plugin's socket, so this follows each start. */
    register: () => eventually(register, { what: 'kubelet to take the device plugin', timeout: 180_000 }),
    setFailed(cards: string[]) {
      failed = cards;
      list();
    },
    stop,
  };
}
