// The plain listener has no authentication, and `kubectl port-forward` puts it within reach of every web
// page that its user opens. These two checks keep such a page from reading or driving it.
import { isIPv4 } from 'node:net';
import { type Guard, refuse } from './exchange.js';

export function isLoopback(host: string): boolean {
  const name = host.toLowerCase();
  return ['localhost', '::1', '[::1]'].includes(name) || (name.startsWith('127.') && isIPv4(name));
}

/** A page whose own name was made to resolve to 127.0.0.1 still sends that name. */
export const requireLoopbackHost: Guard = (request, response) => {
  if (isLoopback((request.headers.host ?? '').replace(/:\d*$/, ''))) return true;
  refuse(response, 403, 'the Host header must be localhost or a loopback address');
  return false;
};

/** A page can post a form or plain text anywhere, but JSON only to a server that agrees to it first. */
export const requireJson: Guard = (request, response) => {
  if (/^application\/json\s*(;|$)/i.test(request.headers['content-type'] ?? '')) return true;
  refuse(response, 415, 'Content-Type must be application/json');
  return false;
};
