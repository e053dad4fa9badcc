import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import type { Core } from '../../src/core/core.js';
import { insightRoutes } from '../../src/insight/routes.js';
import type { KubeApi } from '../../src/kube/api.js';
import { silentLog } from '../../src/runtime/runtime.js';
import { createApp } from '../../src/server/app.js';

/** Serves the real routes of a core, on a free loopback port. */
export async function show(core: Core, api?: KubeApi) {
  const { router, observeVerb } = insightRoutes(core, api);
  const server = createApp([router], silentLog).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, observeVerb, close: () => server.close().closeAllConnections() };
}
