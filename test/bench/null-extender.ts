// The least that a filter call can cost: it passes every node, over plain HTTP.
import { createServer } from 'node:http';
import { undecided } from './undecided.js';

const [kubeconfig, port] = process.argv.slice(2);
const answer = await undecided(kubeconfig, (names) => names);

createServer({ keepAliveTimeout: 120_000 }, answer).listen(Number(port), '127.0.0.1', () =>
  console.log('listening'),
);
