import { readFile } from 'node:fs/promises';
import type { Agent, OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import type { KubeConfig } from '@kubernetes/client-node';
import { messageOf } from '../runtime/runtime.js';
import type { KubeApi } from './api.js';
import type { Credentials, CredentialSource } from './http.js';
import { loadContext, type Context, type ContextChoice } from './kubeconfig.js';
import { createApi } from './transport.js';

export interface Connection {
  readonly api: KubeApi;
  readonly server: string;
  /** The context's namespace, or the pod's own. */
  readonly namespace: string;
}

/**
 * Rejects, in one line, when the kubeconfig or a file that it names cannot be used. It sends nothing:
 * a server that is down fails the first request, which `serve` outlasts and other commands report.
 */
export async function connect(choice: ContextChoice, signal: AbortSignal): Promise<Connection> {
  const context = loadContext(choice);
  const { server, namespace } = context;
  await storedCredentials(context).catch((error: unknown) => {
    throw new Error(`cannot get credentials for ${server}: ${messageOf(error)}`);
  });
  const api = createApi({ server, credentials: credentialSource(context), repeatsWrites: false }, signal);
  return { api, server, namespace };
}

export function credentialSource(context: Context): CredentialSource {
  const { cluster, user } = context;
  if (!user.exec && !user['auth-provider'] && !cluster['proxy-url']) return () => storedCredentials(context);
  let library: KubeConfig | undefined;
  return async (rejected) => {
    // The library keeps a plugin's token until it expires, even once the server has refused it.
    if (!library || rejected) library = await loadLibrary(context);
    const options: RequestOptions = {};
    await library.applyToHTTPSOptions(options).catch((error: unknown) => {
      const said = messageOf(error).replace(/\s+/g, ' ').trim();
      throw new Error(`${user.exec?.command ?? 'the auth provider'} failed${said && `: ${said}`}`);
    });
    const { headers, tls } = await storedCredentials(context);
    return {
      headers: { ...(options.headers as OutgoingHttpHeaders), ...headers },
      tls: { ...tls, cert: options.cert, key: options.key },
      ...(cluster['proxy-url'] && { agent: options.agent as Agent }),
    };
  };
}

/** Loading the library is slow, so only plugins and proxies, which need it, pay for that. */
async function loadLibrary({ server, cluster, user }: Context): Promise<KubeConfig> {
  const { KubeConfig } = await import('@kubernetes/client-node');
  // Plugins expect this variable, and the library does not set it.
  const info = { apiVersion: user.exec?.apiVersion, kind: 'ExecCredential', spec: { interactive: false } };
  const env = [{ name: 'KUBERNETES_EXEC_INFO', value: JSON.stringify(info) }, ...(user.exec?.env ?? [])];
  // It takes a plain-HTTP server only with this flag, which means nothing there.
  const plain = server.startsWith('http:') && { 'insecure-skip-tls-verify': true };
  const name = 'current';
  const config = new KubeConfig();
  config.loadFromString(
    JSON.stringify({
      'current-context': name,
      contexts: [{ name, context: { cluster: name, user: name } }],
      clusters: [{ name, cluster: { ...cluster, server, ...plain } }],
      users: [{ name, user: { ...user, exec: user.exec && { ...user.exec, env } } }],
    }),
  );
  return config;
}

/** Reads the files each time, since tokens and certificates are rotated in place. */
async function storedCredentials({ cluster, user }: Context): Promise<Credentials> {
  const token = user.tokenFile ? (await readFile(user.tokenFile, 'utf8')).trim() : user.token;
  const basic = user.username && Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64');
  return {
    headers: {
      ...(basic && { Authorization: `Basic ${basic}` }),
      ...(token && { Authorization: `Bearer ${token}` }),
      ...(user.as && { 'Impersonate-User': user.as }),
      ...(user['as-groups'] && { 'Impersonate-Group': user['as-groups'] }),
    },
    tls: {
      ca: await pem(cluster['certificate-authority-data'], cluster['certificate-authority']),
      cert: await pem(user['client-certificate-data'], user['client-certificate']),
      key: await pem(user['client-key-data'], user['client-key']),
      rejectUnauthorized: !cluster['insecure-skip-tls-verify'],
      ...(cluster['tls-server-name'] && { servername: cluster['tls-server-name'] }),
    },
  };
}

export async function pem(
  data: string | null | undefined,
  path: string | null | undefined,
): Promise<string | undefined> {
  if (data) return Buffer.from(data, 'base64').toString();
  return path ? readFile(path, 'utf8') : undefined;
}
