// A request and its response, over HTTP/1.1 or HTTP/2.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Http2ServerRequest, Http2ServerResponse } from 'node:http2';

export type Request = IncomingMessage | Http2ServerRequest;
export type Response = ServerResponse | Http2ServerResponse;
export type Handler = (request: Request, response: Response) => void;

/** Whether a caller may go on. If not, it has been answered. */
export type Guard = (request: Request, response: Response) => boolean;

/** Does nothing for a request that has had its answer, as one that ran out of time has. */
export function sendJson(response: Response, status: number, json: string | Buffer): void {
  if (response.headersSent) return;
  response.setHeader('content-type', 'application/json');
  if (!('stream' in response)) {
    response.statusCode = status;
    response.end(json);
    return;
  }
  // `response.end` would wait a turn of the event loop for trailers, and end the stream in a packet of its own.
  const { stream } = response;
  if (stream.destroyed || stream.closed) return;
  stream.respond({ ...response.getHeaders(), ':status': status });
  if (!stream.writableEnded) stream.end(json);
}

/** Every refusal has the shape of the extender's own errors, so that a client needs one way to read them. */
export function refuse(response: Response, status: number, message: string): void {
  if (status === 429 && !response.headersSent) response.setHeader('retry-after', '1');
  sendJson(response, status, JSON.stringify({ Error: message }));
}

/** Lets the calls under way on this connection end, and makes the client open another for its next. */
export function endConnection(response: Response): void {
  if ('stream' in response) response.stream.session?.close();
  else response.setHeader('connection', 'close');
}
