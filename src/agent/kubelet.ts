import { resolve } from 'node:path';
import { Client, credentials, type ServiceDefinition, type ServiceError, status } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { packagePath } from '../runtime/package.js';

export interface PodRef {
  readonly namespace: string;
  readonly pod: string;
}

/** One ID that a device plugin gave kubelet. */
export interface PluginDevice {
  readonly resourceName: string;
  readonly id: string;
  /** kubelet lists only healthy devices as allocatable, whether or not a pod holds them. */
  readonly allocatable: boolean;
  readonly usedBy: PodRef | undefined;
}

export type KubeletAnswer = { readonly devices: readonly PluginDevice[] } | { readonly problem: string };

interface WithDevices {
  readonly devices: readonly { readonly resourceName: string; readonly deviceIds: readonly string[] }[];
}

interface Pods {
  readonly podResources: readonly {
    readonly namespace: string;
    readonly name: string;
    readonly containers: readonly WithDevices[];
  }[];
}

const TIMEOUT_MS = 10_000;
const LARGEST_ANSWER = 16 * 2 ** 20;

const POD_RESOURCES_LISTER = loadSync(packagePath('assets', 'pod-resources.proto'), {
  defaults: true,
})['v1.PodResourcesLister'] as unknown as ServiceDefinition<{
  List: unknown;
  GetAllocatableResources: unknown;
}>;

/** Asks kubelet's pod-resources API about its devices. It never rejects. */
export async function askKubelet(socket: string, signal: AbortSignal): Promise<KubeletAnswer> {
  // A restarted kubelet has a new socket, which a kept channel would find only after its back-off.
  const client = new Client(`unix://${resolve(socket)}`, credentials.createInsecure(), {
    'grpc.max_receive_message_length': LARGEST_ANSWER,
    'grpc.use_local_subchannel_pool': 1,
  });
  try {
    const [allocatable, pods] = await Promise.all([
      call<WithDevices>(client, 'GetAllocatableResources', signal),
      call<Pods>(client, 'List', signal),
    ]);
    return { devices: combine(allocatable, pods) };
  } catch (error) {
    // gRPC's own text has times in it, and a message that changed would be written again at every scan.
    return { problem: `cannot ask kubelet at ${socket} (${status[(error as ServiceError).code]})` };
  } finally {
    client.close();
  }
}

function call<T>(client: Client, method: keyof typeof POD_RESOURCES_LISTER, signal: AbortSignal): Promise<T> {
  const { path, requestSerialize, responseDeserialize } = POD_RESOURCES_LISTER[method];
  const options = { deadline: Date.now() + TIMEOUT_MS };
  return new Promise((succeed, fail) => {
    const cancel = (): void => request.cancel();
    const request = client.makeUnaryRequest(
      path,
      requestSerialize,
      responseDeserialize,
      {},
      options,
      (error, answer) => {
        signal.removeEventListener('abort', cancel);
        if (error) fail(error);
        else succeed(answer as T);
      },
    );
    if (signal.aborted) cancel();
    else signal.addEventListener('abort', cancel);
  });
}

function combine(allocatable: WithDevices, { podResources }: Pods): PluginDevice[] {
  const found = new Map<string, PluginDevice>();
  const add = ({ devices }: WithDevices, usedBy?: PodRef): void => {
    for (const { resourceName, deviceIds } of devices) {
      for (const id of deviceIds) {
        const key = `${resourceName} ${id}`;
        found.set(key, { resourceName, id, allocatable: found.get(key)?.allocatable ?? !usedBy, usedBy });
      }
    }
  };
  add(allocatable);
  for (const { namespace, name, containers } of podResources) {
    for (const container of containers) add(container, { namespace, pod: name });
  }
  // kubelet answers in the order of a Go map, which differs from call to call.
  return [...found].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, device]) => device);
}
