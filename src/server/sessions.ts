// What Node does by itself for HTTP/1.1 and not for HTTP/2: time limits, and closing with the server.
import type { Http2SecureServer, Http2ServerRequest, Http2ServerResponse, Http2Session } from 'node:http2';
import type { TLSSocket } from 'node:tls';
import { refuse } from './exchange.js';

export interface SessionLimits {
  /** For sending a whole request. */
  readonly requestMs: number;
  /** A connection that brings nothing is closed after this long at least, and twice that at most. */
  readonly idleMs: number;
}

// With HTTP/2's own 64 KiB, the names of 5,000 nodes would take three round trips.
const WINDOW_BYTES = 4 * 2 ** 20;

export function superviseSessions(
  server: Http2SecureServer,
  limits: SessionLimits,
  closing: AbortSignal,
): void {
  const sessions = new Set<Http2Session>();
  closing.addEventListener('abort', () => sessions.forEach((session) => session.close()));

  server.on('session', (session) => {
    sessions.add(session.once('close', () => sessions.delete(session)));
    if (closing.aborted) {
      session.close();
    } else if ((session.socket as TLSSocket).authorized) {
      // Not for strangers: a window is what a caller may send before we have agreed to read it.
      session.settings({ initialWindowSize: WINDOW_BYTES });
      session.setLocalWindowSize(WINDOW_BYTES);
    }
  });

  // It watches the socket, which outlives a closed session for as long as the peer keeps its end open.
  server.on('secureConnection', (socket: TLSSocket) => {
    if (socket.alpnProtocol !== 'h2') return;
    let read = -1;
    const check = setInterval(() => {
      if (socket.bytesRead === read) socket.destroy();
      read = socket.bytesRead;
    }, limits.idleMs).unref();
    socket.once('close', () => clearInterval(check));
  });

  server.prependListener('request', (request: Http2ServerRequest, response: Http2ServerResponse) => {
    if (request.httpVersionMajor !== 2) return;
    const { stream } = request;
    const deadline = setTimeout(() => {
      if (stream.state.remoteClose === 1) return;
      refuse(response, 408, 'the request took too long to send');
      stream.close();
    }, limits.requestMs);
    stream.once('close', () => clearTimeout(deadline));
  });
}
