import type { Command } from 'commander';
import { intervalOnWire } from '../../api/intervals.js';
import { intervalsCsv } from '../../usage/billing/csv.js';
import { readHistoryQuestion } from '../../usage/billing/question.js';
import { readIntervals } from '../../usage/history/read.js';
import { askServer } from '../cluster/server.js';
import { objectName } from '../names.js';
import { Subcommand } from '../subcommand.js';
import { checked, type HistoryFlags, readHistory, withHistoryFlags } from '../usage/source.js';
import { intervalsText } from '../usage/tables.js';
import { show } from '../views.js';

interface Flags extends HistoryFlags {
  readonly at?: string;
  readonly claim?: string;
}

export function command(): Command {
  return withHistoryFlags(new Subcommand('history'))
    .description('Show who held which GPUs, and when.')
    .option('--at <time>', 'only what was held at this moment')
    .option(
      '--claim <name>',
      'only this claim or pod of the namespace; with no period, all its life',
      objectName,
    )
    .action(async (flags: Flags) => {
      const { month, from, to, timezone, at, namespace, node, claim } = flags;
      const asked = { month, from, to, timezone, at, namespace, node, claim };
      const filter = checked(() => readHistoryQuestion(asked, Date.now()));
      const { intervals } = await readHistory(
        flags,
        async (source) => {
          const read = await readIntervals(source, filter);
          return { ...read, intervals: read.intervals.map(intervalOnWire) };
        },
        (url) => askServer(flags, url, 'history', asked, 'intervals'),
      );
      show({ intervals }, flags, (paint) =>
        flags.output === 'csv' ? intervalsCsv(intervals) : intervalsText(intervals, paint),
      );
      if (intervals.length === 0 && flags.output === 'table') process.stderr.write('No interval matches.\n');
    });
}
