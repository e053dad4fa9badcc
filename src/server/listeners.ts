// Who may call what, on which listener.
import type { RequestHandler } from 'express';
import type { TenantRoutes } from '../insight/tenant/routes.js';
import type { KubeApi } from '../kube/api.js';
import type { Runtime } from '../runtime/runtime.js';
import { createHandler, healthRouter } from './app.js';
import { requireBearerToken } from './bearer-token.js';
import type { Certificates } from './certificates.js';
import { requireClientCertificate } from './client-certificate.js';
import type { Handler } from './exchange.js';
import { forwardToLeader } from './forward.js';
import { listen, type Listener } from './listener.js';
import { isLoopback, requireJson, requireLoopbackHost } from './loopback.js';
import type { ServeFlags } from './flags.js';
import { verbHandlers, type VerbOptions } from './verbs.js';

export interface Served extends Pick<VerbOptions, 'verbs' | 'onAnswer'> {
  readonly api: KubeApi;
  readonly certificates: Certificates | undefined;
  readonly leaderUrl: () => string | undefined;
  readonly decides: () => boolean;
  readonly whyNotReady: () => string | undefined;
  /** `/ledger`, `/explain`, `/usage`, `/history` and `/metrics`. */
  readonly views: RequestHandler;
  /** For a token that may only list one namespace's claims. */
  readonly forTenants?: TenantRoutes;
  readonly admission: RequestHandler;
}

export interface Listeners {
  readonly plain: Listener;
  readonly tls: Listener | undefined;
  close(): Promise<void>;
}

type ListenerFlags = Pick<ServeFlags, 'listen' | 'insecure' | 'maxBody' | 'tlsListen' | 'clientNames'>;

export async function startListeners(
  served: Served,
  flags: ListenerFlags,
  runtime: Runtime,
): Promise<Listeners> {
  const { api, certificates, leaderUrl, decides, views, admission } = served;
  const { log } = runtime;
  const health = healthRouter(served.whyNotReady);
  const forward = forwardToLeader(
    { leaderUrl, decides, certificates, insecure: flags.insecure ?? false },
    runtime,
  );
  const withVerbs = verbHandlers({ ...served, maxBody: flags.maxBody, forward, log });

  async function listenOverTls(): Promise<Listener | undefined> {
    if (!flags.tlsListen || !certificates) return undefined;
    // Whatever comes after the token check is closed unless RBAC opens it, routes added later included.
    const rest = createHandler(
      [health, admission, requireBearerToken(api, runtime, served.forTenants), views],
      log,
    );
    const handler = withVerbs(requireClientCertificate(certificates, flags.clientNames ?? []), rest);
    return listen(handler, { address: flags.tlsListen, certificates });
  }

  const open = withVerbs(requireJson, createHandler([health, views], log));
  const local: Handler = (request, response) => {
    if (requireLoopbackHost(request, response)) open(request, response);
  };
  const plain = await listen(isLoopback(flags.listen.host) ? local : open, { address: flags.listen });
  const tls = await listenOverTls().catch(async (error: unknown) => {
    await plain.close();
    throw error;
  });
  return {
    plain,
    tls,
    async close() {
      await Promise.all([plain.close(), tls?.close()]);
    },
  };
}
