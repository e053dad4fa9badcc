// A stand-in for the API server, for the sections that set two fleets side by side.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { GPU_CLAIMS, GPU_CLASSES, NODES, PODS } from '../../src/api/kinds.js';
import { ApiError, type KubeApi, type WatchEvent } from '../../src/kube/api.js';
import type { Kind } from '../../src/kube/objects.js';
import { kubeconfigText } from '../../src/sandbox/api-server.js';
import { gpuClass, node } from '../../src/sandbox/builders.js';
import { createAuthority } from '../../src/sandbox/certificates.js';
import { type Json, mergePatch } from '../support/api/json.js';
import { CLAIMS_A_NODE, GPUS_A_NODE, heldClaim, nodeName, range, runningPod } from './fleet.js';

/** Serves lists and watch events from memory, with none of an API server's work to blur the timing. */
function cannedApi() {
  const kinds = new Map<string, Map<string, Json>>();
  const watchers = new Map<string, (event: WatchEvent<Json>) => void>();
  let version = 0;
  const objectsOf = ({ plural }: Kind) => kinds.get(plural) ?? kinds.set(plural, new Map()).get(plural)!;

  function put(kind: Kind, { metadata, ...rest }: Json, type: WatchEvent<Json>['type'] = 'MODIFIED') {
    const uid = objectsOf(kind).get(metadata.name)?.metadata.uid ?? randomUUID();
    const stamp = { uid, creationTimestamp: '2020-01-01T00:00:00Z' };
    const object = { ...rest, metadata: { ...stamp, ...metadata, resourceVersion: `${++version}` } };
    if (type === 'DELETED') objectsOf(kind).delete(metadata.name);
    else objectsOf(kind).set(metadata.name, object);
    watchers.get(kind.plural)?.({ type, object });
    return object;
  }

  const api: Partial<KubeApi> = {
    async list(kind) {
      if (kind.apiVersion !== 'v1' && !kind.plural.startsWith('gpu'))
        throw new ApiError(404, '', 'not served');
      return { items: [...objectsOf(kind).values()], resourceVersion: `${version}` };
    },
    watch(kind, { signal, onOpen }, onEvent) {
      watchers.set(kind.plural, onEvent);
      onOpen?.();
      return new Promise((resolve) => signal.addEventListener('abort', () => resolve()));
    },
    create: async (_kind, object) => object,
    patch: async (kind, { name }, patch) => put(kind, mergePatch(objectsOf(kind).get(name), patch)),
  };
  return { api: api as KubeApi, put };
}

/** `nodes` nodes, of which every `stride`th has its claims and GPU pods. */
export function cannedFleet(nodes: number, stride = 1) {
  const { api, put } = cannedApi();
  put(GPU_CLASSES, gpuClass());
  for (const index of range(nodes)) {
    put(NODES, node(nodeName(index), GPUS_A_NODE));
    for (const slot of range(index % stride === 0 ? CLAIMS_A_NODE : 0)) {
      const running = put(PODS, runningPod(index, slot));
      put(GPU_CLAIMS, heldClaim(index, slot, running.metadata.annotations && running));
    }
  }
  return { api, put };
}

const PATH = /^\/apis?\/((?:[^/]+\/)?v\d\w*)\/(?:namespaces\/[^/]+\/)?([^/]+)(?:\/([^/]+))?/;

/** Serves it on loopback, in pages and with watches that bring nothing, and gives a kubeconfig's text. */
export async function serveCanned(api: KubeApi, signal: AbortSignal): Promise<string> {
  async function answer(request, url: URL) {
    const [, apiVersion, plural, name] = PATH.exec(url.pathname) ?? [];
    const kind = { apiVersion, plural } as Kind;
    if (request.method === 'POST') return api.create(kind, await json(request));
    if (request.method === 'PATCH') return api.patch(kind, { name }, await json(request));
    if (name !== undefined) throw new ApiError(404, '', 'single objects are not served');
    const { items, resourceVersion } = await api.list(kind);
    const from = Number(url.searchParams.get('continue'));
    const to = from + Number(url.searchParams.get('limit') ?? Infinity);
    const metadata = { resourceVersion, continue: to < items.length ? `${to}` : undefined };
    return { metadata, items: items.slice(from, to) };
  }

  const authority = await createAuthority();
  const server = createServer(await authority.server(), (request, response) => {
    const url = new URL(request.url!, 'https://127.0.0.1');
    if (url.searchParams.has('watch')) {
      response.flushHeaders();
      setTimeout(() => response.end(), Number(url.searchParams.get('timeoutSeconds')) * 1000).unref();
      return;
    }
    answer(request, url).then(
      (body) => response.end(JSON.stringify(body)),
      ({ status = 500, message }) =>
        response.writeHead(status).end(JSON.stringify({ code: status, message })),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  signal.addEventListener('abort', () => server.close().closeAllConnections());
  return kubeconfigText(`https://127.0.0.1:${server.address().port}`, authority.cert, 'any');
}
