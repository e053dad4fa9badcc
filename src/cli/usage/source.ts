// What `usage` and `history` share: their flags, and where they read.
import { type Command, Option } from 'commander';
import { hasStatus } from '../../kube/api.js';
import { systemClock } from '../../runtime/clock.js';
import { messageOf } from '../../runtime/runtime.js';
import { printable } from '../../runtime/terminal.js';
import { Database, databaseUrlMistake } from '../../usage/history/database.js';
import type { HistorySource } from '../../usage/history/read.js';
import { withCluster } from '../cluster/session.js';
import { UsageError } from '../flags.js';
import { dnsLabel, objectName } from '../names.js';
import { type ViewFlags, withSourceFlags } from '../views.js';

const PROGRESS_EVERY_MS = 500;

export interface HistoryFlags extends ViewFlags {
  readonly month?: string;
  readonly from?: string;
  readonly to?: string;
  readonly timezone?: string;
  readonly node?: string;
  readonly historyUrl?: string;
}

export function withHistoryFlags(command: Command, ...formats: string[]): Command {
  return withSourceFlags(command)
    .option('--history-url <url>', 'the PostgreSQL database, if serve has one')
    .option('--month <YYYY-MM>', 'the period (default: this month)')
    .option('--from <time>', "the period's start, included: a date, or a time as in RFC 3339")
    .option('--to <time>', "the period's end, excluded")
    .option('--timezone <zone>', 'where days and months begin, such as Europe/Berlin (default: UTC)')
    .option('-n, --namespace <name>', 'only this namespace (default: all)', dnsLabel)
    .option('--node <name>', 'only this node', objectName)
    .addOption(
      new Option('-o, --output <format>', 'output format')
        .choices(['table', 'json', 'csv', ...formats])
        .default('table'),
    );
}

/** A question that cannot be read is a mistake in the flags. */
export function checked<Question>(read: () => Question): Question {
  try {
    return read();
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

/** Reads from the cluster, or with `--url` asks a server. It shows progress on a terminal, and then the warnings. */
export async function readHistory<Answer extends { warnings: readonly string[] }>(
  flags: HistoryFlags,
  read: (source: HistorySource) => Promise<Answer>,
  ask: (url: URL) => Promise<unknown>,
): Promise<Answer> {
  const { url, historyUrl } = flags;
  const mistake = databaseUrlMistake(historyUrl);
  if (mistake !== undefined) throw new UsageError(mistake);
  const progress = showProgress(process.stderr);
  const reading = url
    ? (ask(url) as Promise<Answer>)
    : withCluster(flags, ({ api, signal }) => {
        const database = historyUrl === undefined ? undefined : new Database(historyUrl, signal);
        return read({ api, clock: systemClock, database, onProgress: progress.count });
      });
  const answer = await reading.finally(progress.stop).catch((error: unknown) => {
    if (!hasStatus(error, 403)) throw error;
    throw new Error(`${error.message}; a tenant reads its own history with --url and -n`, { cause: error });
  });
  for (const warning of answer.warnings) process.stderr.write(`warning: ${printable(warning)}\n`);
  return answer;
}

export function showProgress(
  stream: Pick<NodeJS.WriteStream, 'isTTY' | 'write'>,
  clock = systemClock,
): { count: (intervals: number) => void; stop: () => void } {
  const [began, clear] = [clock.monotonic(), '\r\u001b[K'];
  let [counted, isShown] = ['', false];
  const draw = (): void => {
    stream.write(
      `${clear}Reading the history: ${counted}${Math.floor((clock.monotonic() - began) / 1000)} s`,
    );
    isShown = true;
    cancel = clock.after(PROGRESS_EVERY_MS, draw);
  };
  let cancel = stream.isTTY ? clock.after(PROGRESS_EVERY_MS, draw) : undefined;
  return {
    count: (intervals) => (counted = `${intervals.toLocaleString('en')} intervals, `),
    stop() {
      cancel?.();
      if (isShown) stream.write(clear);
    },
  };
}
