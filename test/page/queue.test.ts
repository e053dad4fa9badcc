// Groups and earmarks in Chromium, drawn from the real ledger on an in-memory cluster.
import { expect, test } from '@jest/globals';
import { group } from '../../src/sandbox/builders.js';
import { given } from '../insight/given.js';
import { RACK, rackGroup, racks, rawOn, reserving } from '../insight/racks.js';
import { launchBrowser } from './browser.js';
import { show } from './show.js';

test('the page has the groups, the line and the earmark', async () => {
  const { core } = await given([
    ...[reserving(), ...racks(), rawOn('raw', 1, 'a1')],
    ...[rackGroup('large', 2), group('small', 1, 4, { topologyKey: RACK, nodeSelector: { [RACK]: 'b' } })],
  ]);
  const [shown, browser] = [await show(core), await launchBrowser()];
  try {
    const page = await browser.newPage();
    await page.goto(`${shown.url}/ledger`);
    await page.getByText(/as of/).waitFor();
    const rows = (id) =>
      page
        .locator(`#${id} tbody tr`)
        .evaluateAll((all) => all.map((row) => Array.from(row.cells, (cell) => cell.textContent).join('|')));
    expect(await rows('groups')).toEqual([
      expect.stringMatching(/^default\|large\|l40s\|2 × 4\|0 of 2\|Pending\|\|<1m\|There is no room/),
      'default|small|l40s|1 × 4|1 of 1|Bound|b|<1m|',
    ]);
    expect(await rows('waiting')).toEqual([expect.stringContaining('|group/large|Capacity|1|')]);
    expect(await rows('earmarks')).toEqual(['<1m|default|group/large|l40s|7 of 8|a1, a2']);
    expect(await page.locator('.node:has-text("Earmarked") .title a').allTextContents()).toEqual([
      'a1',
      'a2',
    ]);
  } finally {
    await browser.close();
    shown.close();
  }
}, 120_000);
