import type { Paint } from '../../insight/text/layout.js';
import type { KubeApi } from '../../kube/api.js';
import { systemClock, timestamp } from '../../runtime/clock.js';
import { DEFAULT_CLASS } from '../../sandbox/builders.js';
import { eventually } from '../../sandbox/eventually.js';
import { billOf } from '../../usage/billing/bill.js';
import { readUsageQuestion, totalsFor } from '../../usage/billing/question.js';
import { parsePrices } from '../usage/prices.js';
import { billText } from '../usage/tables.js';

export const BILL_HEADING = 'The bill, from `gpu-ledger usage`, at 1 EUR a GPU-second, or 0.25 if lent.';
const PRICES = `class,price,currency,kind\n${DEFAULT_CLASS},3600,EUR,\n${DEFAULT_CLASS},900,EUR,borrowed`;

/** The lines of the story's bill, once its last holds have lasted a second. */
export function demoBill(api: KubeApi, began: number, paint: Paint, signal: AbortSignal): Promise<string[]> {
  const read = async (): Promise<string[] | false> => {
    const now = systemClock.now();
    const asked = { from: timestamp(began), to: timestamp(now), by: 'claim,class,kind' };
    const question = readUsageQuestion(asked, now);
    const { totals } = await totalsFor({ api, clock: systemClock, database: undefined }, question, []);
    const bill = billOf(question, totals, parsePrices(PRICES, question));
    const isWhole = ['render', 'sweep', 'tune'].every((name) =>
      bill.rows.some(({ claim, gpuSeconds }) => claim === name && gpuSeconds > 0),
    );
    return isWhole && billText(bill, question.by, paint, 4).split('\n');
  };
  return eventually(read, { what: 'the bill', signal });
}
