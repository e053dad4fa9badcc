// Loans in Chromium, drawn from the real ledger on an in-memory cluster.
import { expect, test } from '@jest/globals';
import { borrower } from '../cases/consumers.js';
import { claim, HOUR, lending, node } from '../cases/things.js';
import { given } from '../cases/world.js';
import { launchBrowser } from './browser.js';
import { show } from './show.js';

test('a loan marks free GPUs and then idle ones, adds no cell, and has hours of its own', async () => {
  const world = await given(lending(), node('n1', 4), claim('a', 3).on('n1'));
  await world.start(borrower('sweep', 2));
  await world.clock.advance(HOUR / 2);
  const { core, clock } = world;
  const [shown, browser] = [await show(core, world.server.client()), await launchBrowser()];
  // The in-memory API answers only while time passes.
  const ticking = setInterval(() => void clock.advance(10), 20);
  try {
    const page = await browser.newPage();
    await page.goto(`${shown.url}/ledger`);
    await page.getByText('Download CSV').waitFor();
    const classes = await page
      .locator('.cells .unit')
      .evaluateAll((all) => all.map((cell) => cell.className));
    expect(classes).toEqual(['unit idle lent', 'unit idle', 'unit idle', 'unit free lent']);
    const cells = (selector) => page.locator(`${selector} td`).allTextContents();
    expect(await cells('#borrowers')).toEqual([
      'tenant-batch',
      'sweep',
      'nvidia.com/L40S',
      '2',
      'n1',
      'running',
    ]);
    expect(await cells('#raw')).toEqual([]);
    expect((await cells('#usage tr:has-text("tenant-batch")')).slice(2)).toEqual([
      '0.0',
      '0.0',
      '1.0',
      '1.0',
    ]);
  } finally {
    clearInterval(ticking);
    await browser.close();
    shown.close();
  }
}, 120_000);
