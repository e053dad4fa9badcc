// The least that an extender on the chart's path can cost: it decides nothing, passes one node, binds where it
// is told, and speaks HTTP/2 over mutual TLS.
import { readFileSync } from 'node:fs';
import { createSecureServer } from 'node:http2';
import { undecided } from './undecided.js';

const [kubeconfig, port, ...files] = process.argv.slice(2);
const [cert, key, ca] = files.map((file) => readFileSync(file));
const answer = await undecided(kubeconfig, (names) => names.slice(0, 1));

createSecureServer({ cert, key, ca, requestCert: true }, answer).listen(Number(port), '127.0.0.1', () =>
  console.log('listening'),
);
