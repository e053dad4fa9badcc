import http from 'node:http';
import https from 'node:https';
import { buffer } from 'node:stream/consumers';
import type { Verb } from '../../extender/answers.js';
import type { Reply } from '../../extender/replies.js';
import { messageOf, type Runtime } from '../runtime/runtime.js';
import type { Certificates, Identity } from './certificates.js';
import { endConnection, type Request, type Response } from './exchange.js';
import { isLoopback } from './loopback.js';

export interface ForwardOptions {
  /** The leader's URL, when another replica leads. */
  readonly leaderUrl: () => string | undefined;
  /** Whether this replica leads, and its watches can be trusted. */
  readonly decides: () => boolean;
  readonly certificates: Certificates | undefined;
  /** Whether plain HTTP may leave this host. */
  readonly insecure: boolean;
}

/** The leader's reply, or nothing if this replica must answer. */
export type Forward = (
  verb: Verb,
  body: Buffer,
  request: Request,
  response: Response,
) => Promise<Reply | undefined>;

/** Marks a call that has been forwarded, so that two replicas that each take the other for leader cannot loop. */
const FORWARDED = 'x-gpu-ledger-forwarded';

// The scheduler's whole queue waits for any verb but bind, so a leader that hangs must not hold it for long.
const QUICK_VERB_MS = 3000;
const BIND_MS = 30_000;
// Shorter than the leader's keep-alive, so that it is never the one to close a connection.
const POOL = { keepAlive: true, timeout: 60_000 };
// Where every new connection leads to this follower again, a handshake for each call would cost more than forwarding.
const RECONNECT_MS = 100;

/**
 * Hands the extender's calls to the leader. A call that cannot be handed on goes to our own verbs, which
 * tell the scheduler to try again.
 *
 * A Service picks a replica for each connection, and kube-scheduler keeps its own for good. So a replica that
 * does not decide ends the connection, until the Service has picked the leader.
 */
export function forwardToLeader(options: ForwardOptions, { clock, log, signal }: Runtime): Forward {
  const plain = new http.Agent(POOL);
  let secure: { readonly identity: Identity; readonly agent: https.Agent } | undefined;
  let lastProblem: string | undefined;
  let endedAt = -Infinity;
  signal.addEventListener('abort', () => [plain, secure?.agent].forEach((agent) => agent?.destroy()));

  function agentFor(url: URL): http.Agent {
    if (url.protocol === 'http:') {
      if (options.insecure || isLoopback(url.hostname)) return plain;
      throw new Error('it takes plain HTTP from another host, which needs --insecure');
    }
    const identity = options.certificates?.current();
    if (!identity) throw new Error('it takes TLS, and this replica has no --tls-cert-file');
    if (secure?.identity !== identity) {
      // The leader is reached by its pod's address, but its certificate names the Service, as ours does.
      const name = identity.name === undefined ? {} : { servername: identity.name };
      secure = { identity, agent: new https.Agent({ ...POOL, ...identity.pem, ...name }) };
    }
    return secure.agent;
  }

  function post(url: URL, body: Buffer, abort: AbortSignal): Promise<http.IncomingMessage> {
    const headers = { 'content-type': 'application/json', [FORWARDED]: '1' };
    return new Promise((resolve, reject) => {
      (url.protocol === 'http:' ? http : https)
        .request(url, { method: 'POST', headers, agent: agentFor(url), signal: abort }, resolve)
        .on('error', reject)
        .end(body);
    });
  }

  async function relay(leader: string, verb: Verb, body: Buffer): Promise<Reply | undefined> {
    const limit = new AbortController();
    const cancel = clock.after(verb === 'bind' ? BIND_MS : QUICK_VERB_MS, () => limit.abort());
    try {
      const answer = await post(new URL(`/${verb}`, leader), body, limit.signal);
      const json = await buffer(answer);
      const { statusCode: status = 502 } = answer;
      if (status === 401 || status === 403) throw new Error(`it refuses this replica: ${json.toString()}`);
      lastProblem = undefined;
      return { status, json };
    } catch (error) {
      const problem = limit.signal.aborted ? 'it did not answer in time' : messageOf(error);
      if (problem !== lastProblem) log.warn('cannot forward to the leader', { leader, error: problem });
      lastProblem = problem;
      return undefined;
    } finally {
      cancel();
    }
  }

  return async (verb, body, request, response) => {
    const leader = FORWARDED in request.headers ? undefined : options.leaderUrl();
    const reply = leader === undefined ? undefined : await relay(leader, verb, body);
    if (reply ? clock.monotonic() - endedAt >= RECONNECT_MS : !options.decides()) {
      endedAt = clock.monotonic();
      endConnection(response);
    }
    return reply;
  };
}
