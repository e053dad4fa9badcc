// Asks a running server. `fetch` cannot be given a CA.
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { messageOf } from '../../runtime/runtime.js';
import {
  checkPrivate,
  givenCa,
  givenToken,
  kubeconfigCa,
  kubeconfigToken,
  type ServerFlags,
} from './credentials.js';

const TIMEOUT_MS = 30_000;
const MOST_REDIRECTS = 5;
const UNKNOWN_CA = /^(UNABLE_TO_(VERIFY_LEAF|GET_ISSUER)|SELF_SIGNED|DEPTH_ZERO|CERT_SIGNATURE)/;

interface Access {
  readonly token: string | undefined;
  readonly ca: string | undefined;
  readonly servername: string | undefined;
}

interface Reply {
  readonly status: number;
  readonly body: string;
}

const codeOf = (error: unknown): string => (error as NodeJS.ErrnoException).code ?? '';

async function get(url: URL, access: Access, redirects = 0): Promise<Reply> {
  const { token, ca, servername } = access;
  const headers = { accept: 'application/json', ...(token && { authorization: `Bearer ${token}` }) };
  const options = { headers, ca, servername, agent: false, signal: AbortSignal.timeout(TIMEOUT_MS) };
  const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
    (url.protocol === 'https:' ? https : http).get(url, options, resolve).on('error', reject);
  });
  const [body, { statusCode: status = 0 }] = [await text(response), response];
  const { location } = response.headers;
  if (!location || status < 300 || status > 399 || redirects === MOST_REDIRECTS) return { status, body };
  const next = new URL(location, url);
  // The token is for the server that was named, and for no other.
  const anonymous = { ca, token: undefined, servername: undefined };
  return get(next, next.origin === url.origin ? access : anonymous, redirects + 1);
}

function unreachable(url: URL, error: unknown): Error {
  const cause: unknown = error instanceof AggregateError ? error.errors[0] : error;
  const code = codeOf(cause);
  const why = code === 'ABORT_ERR' ? `no answer in ${TIMEOUT_MS / 1000}s` : messageOf(cause).trim();
  const forName = code === 'ERR_TLS_CERT_ALTNAME_INVALID' ? '; give its name with --tls-server-name' : '';
  const forCa = UNKNOWN_CA.test(code) ? '; give its CA with --certificate-authority' : '';
  return new Error(`cannot reach ${url.origin}: ${why}${forName}${forCa}`, { cause });
}

/** The kubeconfig is opened only for what the server turns out to need, so one that asks for no token gets none. */
async function replyOf(url: URL, flags: ServerFlags): Promise<Reply> {
  const token = await givenToken(flags);
  if (token !== undefined) checkPrivate(url);
  let access: Access = { token, ca: await givenCa(flags), servername: flags.tlsServerName };
  const ask = async (): Promise<Reply> => {
    try {
      return await get(url, access);
    } catch (error) {
      const ca = !access.ca && UNKNOWN_CA.test(codeOf(error)) && (await kubeconfigCa(flags));
      if (!ca) throw unreachable(url, error);
      access = { ...access, ca };
      return ask();
    }
  };
  const reply = await ask();
  if (reply.status !== 401 || token !== undefined) return reply;
  access = { ...access, token: await kubeconfigToken(flags, url) };
  return ask();
}

/** GETs a route of a running server. `marker` is a key that only its real answer has. */
export async function askServer(
  flags: ServerFlags,
  base: URL,
  route: string,
  query: Readonly<Record<string, string | undefined>>,
  marker: string,
): Promise<unknown> {
  const url = new URL(base);
  url.pathname = `${url.pathname.replace(/\/(ledger\/?)?$/, '')}/${route}`;
  url.search = '';
  for (const [name, value] of Object.entries(query))
    if (value !== undefined) url.searchParams.set(name, value);
  const { status, body: json } = await replyOf(url, flags);
  const body = objectIn(json);
  if (status === 200 && marker in body) return body;
  if (typeof body.Error === 'string') throw new Error(body.Error);
  throw new Error(`${url.origin} does not answer as gpu-ledger does (status ${status})`);
}

function objectIn(json: string): Record<string, unknown> {
  try {
    return Object(JSON.parse(json)) as Record<string, unknown>;
  } catch {
    return {};
  }
}
