// A request and its response, over HTTP/1.1 or HTTP/2.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Http2ServerRequest, Http2ServerResponse } from 'node:http2';

export type Request = IncomingMessage | Http2ServerRequest;
export type Response = ServerResponse | Http2ServerResponse;
export type Handler = (request: Request, response: Response) => void;

/** Whether a caller may go on. If not, it has been answered. */
export type Guard = (request: Request, response: Response) => boolean;

export function sendJson(response: Response, status: number, json: string | Buffer): void {
  response.statusCode = status;
  response.setHeader('content-type', 'application/json');
  response.end(json);
}

/** Every refusal has the shape of the extender's own errors, so that a client needs one way to read them. */
export function refuse(response: Response, status: number, message: string): void {
  // A request that ran out of time has had its answer.
  if (response.headersSent) return;
  if (status === 429) response.setHeader('retry-after', '1');
  sendJson(response, status, JSON.stringify({ Error: message }));
}

/** Lets the calls under way on this connection end, and makes the client open another for its next. */
export function endConnection(response: Response): void {
  if ('stream' in response) response.stream.session?.close();
  else response.setHeader('connection', 'close');
}
