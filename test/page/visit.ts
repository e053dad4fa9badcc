// One tab of Chromium for a file of tests. Each test opens in it the real ledger of an in-memory cluster.
import { afterAll, afterEach, beforeAll, expect } from '@jest/globals';
import type { Browser, Page } from 'playwright-core';
import { gpuClass, namespace } from '../../src/sandbox/builders.js';
import { eventually } from '../../src/sandbox/eventually.js';
import { World } from '../support/world.js';
import { launchBrowser } from './browser.js';
import { show } from './show.js';

export function useBrowser() {
  let browser: Browser;
  let page: Page;
  const endings = [];
  const errors: string[] = [];
  beforeAll(async () => {
    browser = await launchBrowser();
    page = await browser.newPage();
    page.on('pageerror', (error) => errors.push(error.message));
  });
  afterEach(() => {
    for (const end of endings.splice(0)) end();
    expect(errors.splice(0)).toEqual([]);
  });
  afterAll(() => browser?.close());

  return async function visit(objects, { query = '', width = 1440, settings = {}, first = undefined } = {}) {
    const world = new World({ settings, collector: false });
    const classes = objects.some(({ kind }) => kind === 'GPUClass') ? [] : [gpuClass()];
    world.seed(namespace('default'), ...classes, ...objects);
    first?.(world);
    const { core } = world.start();
    await world.settle();
    const shown = await show(core);
    endings.push(shown.close, () => world.crash());
    await page.setViewportSize({ width, height: 700 });

    const open = async (search) => {
      await page.goto(`${shown.url}/ledger${search}`);
      await page.locator('#updated', { hasText: /as of|Not loaded/ }).waitFor();
    };
    const texts = (selector) => page.locator(selector).allTextContents();
    /** Lets the cluster settle, and has the page refresh now rather than in two seconds. */
    const refresh = async (ms = 0) => {
      const [before] = await texts('#updated');
      await world.clock.advance(ms);
      await world.settle();
      await page.evaluate('document.dispatchEvent(new Event("visibilitychange"))');
      await page.locator('#updated', { hasNotText: before }).waitFor();
    };
    const shows = (selector, expected) =>
      eventually(async () => expect(await texts(selector)).toEqual(expected));
    const rows = (id) =>
      page
        .locator(`#${id} tbody tr`)
        .evaluateAll((all) => all.map((row) => Array.from(row.cells, (cell) => cell.textContent).join('|')));
    await open(query);
    return { world, core, page, server: shown, open, refresh, texts, shows, rows };
  };
}
