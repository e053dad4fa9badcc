// The token and the CA with which `--url` is asked.
import { credentialSource, pem } from '../../kube/connect.js';
import { type Context, loadContext } from '../../kube/kubeconfig.js';
import { messageOf } from '../../runtime/runtime.js';
import { readText } from '../../runtime/text-file.js';
import { isLoopback } from '../../server/loopback.js';
import { UsageError } from '../flags.js';
import type { ClusterFlags } from './script.js';

export interface ServerFlags extends ClusterFlags {
  readonly token?: string | undefined;
  readonly tokenFile?: string | undefined;
  readonly certificateAuthority?: string | undefined;
  readonly tlsServerName?: string | undefined;
}

/** A token is good for the API server too, so it never crosses a network in the clear. */
export function checkPrivate(url: URL): void {
  if (url.protocol !== 'https:' && !isLoopback(url.hostname))
    throw new UsageError(`no token is sent to ${url.origin} over plain HTTP; use https`);
}

async function fileOf(flag: string, path: string): Promise<string> {
  try {
    return await readText(path, 1);
  } catch (error) {
    throw new Error(`${flag} ${path}: ${messageOf(error)}`, { cause: error });
  }
}

export async function givenToken({ token, tokenFile }: ServerFlags): Promise<string | undefined> {
  if (token !== undefined && tokenFile !== undefined)
    throw new UsageError('give --token or --token-file, not both');
  const text = (tokenFile === undefined ? token : await fileOf('--token-file', tokenFile))?.trim();
  if (text === undefined || /^[!-~]+$/.test(text)) return text;
  throw new UsageError('the token must be one word of ASCII, with no "Bearer" before it');
}

export async function givenCa({ certificateAuthority: path }: ServerFlags): Promise<string | undefined> {
  if (path === undefined) return undefined;
  const text = await fileOf('--certificate-authority', path);
  if (text.includes('-----BEGIN CERTIFICATE-----')) return text;
  throw new UsageError(`--certificate-authority ${path} has no PEM certificate`);
}

/** Its `insecure-skip-tls-verify` and `tls-server-name` are about the API server, and are not taken. */
export async function kubeconfigCa(flags: ClusterFlags): Promise<string | undefined> {
  let cluster: Context['cluster'];
  try {
    ({ cluster } = loadContext(flags));
  } catch {
    return undefined;
  }
  return pem(cluster['certificate-authority-data'], cluster['certificate-authority']);
}

/** A password or a client certificate is never taken: the routes accept neither. */
export async function kubeconfigToken(flags: ClusterFlags, url: URL): Promise<string> {
  checkPrivate(url);
  try {
    const context = loadContext(flags);
    if (context.user.as) throw new Error('the kubeconfig impersonates a user, which a token cannot carry');
    const { headers } = await credentialSource(context)(false);
    const token = /^Bearer (.+)$/.exec(String(headers?.Authorization))?.[1];
    if (token === undefined) throw new Error("the kubeconfig's user has none");
    return token;
  } catch (error) {
    const advice = 'set GPU_LEDGER_TOKEN or give --token-file';
    throw new Error(`${url.origin} needs a bearer token (${messageOf(error)}); ${advice}`, { cause: error });
  }
}
