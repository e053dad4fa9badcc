import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, jest } from '@jest/globals';
import { Router } from 'express';
import type { Credentials } from '../../src/sandbox/certificates.js';
import { reviewReader } from '../../src/server/bodies.js';
import { type Served, startListeners } from '../../src/server/listeners.js';
import { watchCertificates } from '../../src/server/certificates.js';
import { choosy } from '../extender/given.js';
import { virtualRuntime } from '../support/runtime.js';

const LOOPBACK = { host: '127.0.0.1', port: 0 };
const cleanups: (() => unknown)[] = [];
afterEach(async () => {
  await Promise.all(cleanups.splice(0).map((cleanup) => cleanup()));
});

export function certificateFiles(own: Credentials, clientCa: string) {
  const folder = mkdtempSync(join(tmpdir(), 'gpu-ledger-tls-'));
  cleanups.push(() => rmSync(folder, { recursive: true }));
  const files = {
    cert: join(folder, 'tls.crt'),
    key: join(folder, 'tls.key'),
    clientCa: join(folder, 'ca.crt'),
  };
  writeFileSync(files.cert, own.cert);
  writeFileSync(files.key, own.key);
  writeFileSync(files.clientCa, clientCa);
  return files;
}

interface Given extends Partial<Served> {
  readonly files?: Parameters<typeof watchCertificates>[0];
  readonly flags?: Partial<Parameters<typeof startListeners>[1]>;
}

/** The real listeners, in front of verbs that decide by a node's name. */
export async function replica({ files, flags, ...served }: Given = {}) {
  const runtime = virtualRuntime();
  const bind = jest.fn(choosy.bind);
  const judge = jest.fn<(review: unknown) => Promise<object>>(async () => ({}));
  const read = reviewReader();
  const listeners = await startListeners(
    {
      api: undefined!,
      certificates: files && (await watchCertificates(files, runtime)),
      verbs: { ...choosy, bind },
      leaderUrl: () => undefined,
      decides: () => true,
      whyNotReady: () => undefined,
      views: Router().get(['/ledger', '/ledger/page.js', '/metrics'], (_request, response) =>
        response.json({}),
      ),
      admission: Router().post('/admission/pods', (request, response) =>
        read(request, response, async (body) => void response.json(await judge(body))),
      ),
      ...served,
    },
    { listen: LOOPBACK, tlsListen: LOOPBACK, maxBody: 1 << 20, ...flags },
    runtime,
  );
  cleanups.push(() => (runtime.stop(), listeners.close()));
  return { url: listeners.plain.url, tlsUrl: listeners.tls?.url ?? '', bind, judge, runtime, listeners };
}
