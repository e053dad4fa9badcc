import type { TLSSocket } from 'node:tls';
import type { Certificates, Identity } from './certificates.js';
import { endConnection, type Guard, refuse } from './exchange.js';

interface Verdict {
  readonly refusal: readonly [status: number, message: string] | undefined;
  /** The certificates in force when it was given. */
  readonly identity: Identity;
}

function judge(socket: TLSSocket, identity: Identity, names: readonly string[]): Verdict['refusal'] {
  const peer = socket.getPeerX509Certificate();
  // `authorized` alone is not enough: it is true on a resumed TLS 1.3 session that never had a certificate.
  if (!peer) return [401, 'the extender verbs need a client certificate'];
  if (!socket.authorized) return [401, `--client-ca does not vouch for the client certificate`];
  const isReplica = identity.name !== undefined && peer.checkHost(identity.name) !== undefined;
  const isListed = peer.subject.split('\n').some((part) => names.some((name) => part === `CN=${name}`));
  if (names.length === 0 || isListed || isReplica) return undefined;
  return [403, "the client certificate's common name is not in --client-names"];
}

/** Lets in holders of a certificate from the client CA: any, or other replicas and those in `names`. */
export function requireClientCertificate(certificates: Certificates, names: readonly string[]): Guard {
  const verdicts = new WeakMap<object, Verdict>();
  return (request, response) => {
    const socket = request.socket as TLSSocket;
    // Each stream of HTTP/2 has a stand-in for the socket of its own.
    const connection = ('stream' in request ? request.stream.session : undefined) ?? socket;
    const identity = certificates.current();
    const verdict = verdicts.get(connection) ?? { refusal: judge(socket, identity, names), identity };
    verdicts.set(connection, verdict);
    // A busy connection would otherwise outlive the CA that vouched for it, or the lack of one.
    if (verdict.refusal || verdict.identity !== identity) endConnection(response);
    if (verdict.refusal) refuse(response, ...verdict.refusal);
    return !verdict.refusal;
  };
}
