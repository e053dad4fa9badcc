import http from 'node:http';
import http2 from 'node:http2';
import https from 'node:https';
import { text } from 'node:stream/consumers';

export interface Reply {
  readonly status: number;
  readonly text: string;
  readonly headers: http.IncomingHttpHeaders;
}

/** A GET, or with a body a POST of JSON, on a connection of its own unless given an agent. */
export function call(url: string, body?: unknown, options: https.RequestOptions = {}): Promise<Reply> {
  const headers = { ...(body !== undefined && { 'content-type': 'application/json' }), ...options.headers };
  const method = body === undefined ? 'GET' : 'POST';
  return new Promise((resolve, reject) => {
    (url.startsWith('https:') ? https : http)
      .request(url, { method, agent: false, ...options, headers }, (response) =>
        text(response).then(
          (text) => resolve({ status: response.statusCode!, headers: response.headers, text }),
          reject,
        ),
      )
      .on('error', reject)
      .end(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
}

/** One HTTP/2 connection. `ended` resolves when the server says that it takes no more calls. */
export function connectHttp2(url: string, options: http2.SecureClientSessionOptions) {
  const session = http2.connect(url, options).on('error', () => undefined);
  const ended = new Promise((resolve) => session.once('goaway', resolve));
  /** Sends the head of a request, and leaves its body to the caller. */
  function open(path: string, headers: http2.OutgoingHttpHeaders = {}) {
    const stream = session.request({ ':path': path, ':method': 'POST', ...headers });
    const reply = new Promise<Reply>((resolve, reject) =>
      stream.on('error', reject).on('response', (headers) => {
        let text = '';
        stream.on('data', (chunk) => (text += chunk));
        stream.on('end', () => resolve({ status: headers[':status']!, headers, text }));
      }),
    );
    return { stream, reply };
  }
  function call(path: string, body?: unknown, headers: http2.OutgoingHttpHeaders = {}): Promise<Reply> {
    const { stream, reply } = open(path, { ':method': body === undefined ? 'GET' : 'POST', ...headers });
    stream.end(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body));
    return reply;
  }
  /** Whether it takes calls, once the server has answered all that was sent before. */
  const isOpen = () =>
    new Promise((resolve) =>
      session.closed ? resolve(false) : session.ping((error) => resolve(!error && !session.closed)),
    );
  return { session, ended, open, call, isOpen };
}
