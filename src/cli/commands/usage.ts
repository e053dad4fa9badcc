import type { Command } from 'commander';
import type { Price } from '../../../policy/history/prices.js';
import { timestamp } from '../../runtime/clock.js';
import { messageOf } from '../../runtime/runtime.js';
import { readText } from '../../runtime/text-file.js';
import { billOf } from '../../usage/billing/bill.js';
import { billCsv } from '../../usage/billing/csv.js';
import { focusCsv } from '../../usage/billing/focus.js';
import { readUsageQuestion, totalsFor } from '../../usage/billing/question.js';
import { askServer } from '../cluster/server.js';
import { withCsvFlags } from '../csv/flags.js';
import { UsageError } from '../flags.js';
import { Subcommand } from '../subcommand.js';
import { parsePrices, type PriceHints } from '../usage/prices.js';
import { checked, type HistoryFlags, readHistory, withHistoryFlags } from '../usage/source.js';
import { billText } from '../usage/tables.js';
import { show } from '../views.js';

const LARGEST_FILE_MIB = 4;

interface Flags extends HistoryFlags, Omit<PriceHints, 'timezone'> {
  readonly by: string;
  readonly prices?: string;
  readonly provider?: string;
  readonly invoiceIssuer?: string;
}

async function readPrices(file: string, hints: PriceHints): Promise<Price[]> {
  try {
    return parsePrices(await readText(file, LARGEST_FILE_MIB), hints);
  } catch (error) {
    throw new Error(`${file}: ${messageOf(error)}`, { cause: error });
  }
}

async function run(flags: Flags): Promise<void> {
  const { output, provider = '', invoiceIssuer } = flags;
  if (output === 'focus' && !(flags.prices && provider.trim()))
    throw new UsageError('-o focus needs --prices and --provider');
  const asked = { ...flags, by: output === 'focus' ? `${flags.by},claim` : flags.by };
  const question = checked(() => readUsageQuestion(asked, Date.now()));
  const { from, to, timezone, by, namespace, node } = question;
  const prices =
    flags.prices === undefined ? undefined : await readPrices(flags.prices, { ...flags, timezone });
  const splits = [...new Set(prices?.map((price) => price.from))].filter((time) => time > from && time < to);
  const query = { from: timestamp(from), to: timestamp(to), timezone, by: by.join(), namespace, node };
  const { totals } = await readHistory(
    flags,
    (source) => totalsFor(source, question, splits),
    (url) =>
      askServer(
        flags,
        url,
        'usage',
        { ...query, split: splits.map(timestamp).join(), format: 'totals' },
        'totals',
      ),
  );
  if (output === 'focus' && prices) {
    process.stdout.write(focusCsv(question, totals, prices, { provider, invoiceIssuer }));
    return;
  }
  const bill = billOf(question, totals, prices);
  show(bill, flags, (paint) =>
    output === 'csv' ? billCsv(bill, by, prices !== undefined) : billText(bill, by, paint),
  );
}

export function command(): Command {
  const usage = withHistoryFlags(new Subcommand('usage'), 'focus')
    .description('Add up the GPU time of a period, and with prices what it costs.')
    .option('--by <names>', 'any of namespace, class, kind, claim, node and day', 'namespace,class,kind')
    .option('--prices <file>', 'CSV with class, price and currency, and perhaps namespace, kind and from');
  return withCsvFlags(usage)
    .option('--provider <name>', 'for -o focus: who provides the GPUs')
    .option('--invoice-issuer <name>', 'for -o focus: who sends the invoice (default: the provider)')
    .action(run);
}
