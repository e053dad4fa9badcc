// A real PostgreSQL on loopback, in a temporary folder.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import pg from 'pg';
import type { Child } from '../../src/sandbox/child.js';
import { eventually } from '../../src/sandbox/eventually.js';
import { freePort } from '../../src/sandbox/ports.js';
import { openWorkspace } from '../../src/sandbox/workspace.js';

export const PASSWORD = 'not-for-any-log';
const DEBIAN = '/usr/lib/postgresql';

function programs(): string {
  const versions = existsSync(DEBIAN)
    ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, 'bin'))
    : [];
  const folder = [...(process.env.PATH ?? '').split(delimiter), ...versions].find((each) =>
    ['initdb', 'postgres'].every((name) => existsSync(join(each, name))),
  );
  if (!folder) throw new Error('install PostgreSQL, or put its initdb and postgres on the PATH');
  return folder;
}

export type Postgres = Awaited<ReturnType<typeof startPostgres>>;

export async function startPostgres(signal?: AbortSignal) {
  const [folder, port, workspace] = [programs(), await freePort(), openWorkspace(signal)];
  const [data, passwordFile] = [join(workspace.folder, 'data'), workspace.write('password', PASSWORD)];
  // It refuses to run as root.
  const isRoot = process.getuid?.() === 0;
  if (isRoot) execFileSync('chown', ['-R', '65534:65534', workspace.folder]);
  const prefix = isRoot ? ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'] : [];
  const spawn = (name: string, ...args: string[]) => {
    const [file, ...rest] = [...prefix, join(folder, name), ...args];
    return workspace.spawn(name, file, rest);
  };
  const urlOf = (database: string, user = 'ledger') =>
    `postgres://${user}:${PASSWORD}@127.0.0.1:${port}/${database}`;

  async function query(text: string, database = 'postgres') {
    const client = new pg.Client(urlOf(database)).on('error', () => undefined);
    await client.connect();
    try {
      return (await client.query(text)).rows;
    } finally {
      await client.end();
    }
  }

  let server: Child | undefined;
  const settings = [
    'listen_addresses=127.0.0.1',
    'unix_socket_directories=',
    'dynamic_shared_memory_type=mmap',
  ];
  // After a kill it refuses to start until the old server's children have noticed.
  const start = () =>
    eventually(
      async () => {
        if (server?.gone.aborted ?? true)
          server = spawn(
            'postgres',
            '-D',
            data,
            '-p',
            `${port}`,
            ...settings.flatMap((each) => ['-c', each]),
          );
        await server!.until('PostgreSQL', () => query('SELECT 1'));
      },
      { what: 'PostgreSQL to start', timeout: 150_000, signal: workspace.signal },
    );

  const flags = [
    '--username=ledger',
    `--pwfile=${passwordFile}`,
    '--auth=scram-sha-256',
    '--no-sync',
    '--no-locale',
  ];
  const init = spawn('initdb', '-D', data, '--encoding=UTF8', ...flags);
  if ((await init.exited).code !== 0) {
    await workspace.close();
    throw init.gone.reason;
  }
  await start();
  return {
    url: urlOf('postgres'),
    urlOf,
    query,
    start,
    /** The CPU time of its connections that have ended, on Linux. */
    cpuSeconds() {
      const [user, system] = readFileSync(`/proc/${server!.pid}/stat`, 'utf8').split(' ').slice(15, 17);
      return (Number(user) + Number(system)) / 100;
    },
    kill: () => server!.stop('SIGKILL'),
    async close() {
      await server!.stop('SIGQUIT');
      await workspace.close();
    },
  };
}
