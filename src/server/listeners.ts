// Who may call what, on which listener.
import type { RequestHandler, Router } from 'express';
import { type ExtenderOptions, extenderRouter } from '../../extender/router.js';
import type { Pod } from '../api/objects.js';
import type { KubeApi } from '../kube/api.js';
import type { Runtime } from '../runtime/runtime.js';
import { createApp, healthRouter } from './app.js';
import { requireBearerToken } from './bearer-token.js';
import type { Certificates } from './certificates.js';
import { requireClientCertificate } from './client-certificate.js';
import { forwardToLeader } from './forward.js';
import { listen, type Listener } from './listener.js';
import { isLoopback, requireJson, requireLoopbackHost } from './loopback.js';
import type { ServeFlags } from './flags.js';

export interface Served extends Pick<ExtenderOptions<Pod>, 'verbs' | 'onAnswer'> {
  readonly api: KubeApi;
  readonly certificates: Certificates | undefined;
  readonly leaderUrl: () => string | undefined;
  readonly decides: () => boolean;
  readonly whyNotReady: () => string | undefined;
  /** `/ledger`, `/explain`, `/usage`, `/history` and `/metrics`. */
  readonly views: RequestHandler;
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
  const divert = forwardToLeader(
    { leaderUrl, decides, certificates, insecure: flags.insecure ?? false },
    runtime,
  );
  const verbsBehind = (guard: RequestHandler): Router =>
    extenderRouter({
      ...served,
      maxBody: flags.maxBody,
      guard,
      divert,
      onFault: (verb, error) => log.error(`${verb} failed`, { error, stack: (error as Error).stack }),
    });

  async function listenOverTls(): Promise<Listener | undefined> {
    if (!flags.tlsListen || !certificates) return undefined;
    const verbs = verbsBehind(requireClientCertificate(certificates, flags.clientNames ?? []));
    // Whatever comes after the token check is closed unless RBAC opens it, routes added later included.
    const app = createApp([verbs, health, admission, requireBearerToken(api, runtime), views], log);
    return listen(app, { address: flags.tlsListen, certificates });
  }

  const hostCheck = isLoopback(flags.listen.host) ? [requireLoopbackHost] : [];
  const plain = await listen(createApp([...hostCheck, verbsBehind(requireJson), health, views], log), {
    address: flags.listen,
  });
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
