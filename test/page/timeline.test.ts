// The calendar in Chromium, drawn from the real ledger on an in-memory cluster.
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { claim, gpuClass, node } from '../../src/sandbox/builders.js';
import { booked, held, january } from '../insight/fleet.js';
import { given } from '../insight/given.js';
import { launchBrowser } from './browser.js';
import { show } from './show.js';

let browser, shown, page;
const complaints: string[] = [];
const labels = () => page.locator('.steps li').evaluateAll((steps) => steps.map((step) => step.ariaLabel));

beforeAll(async () => {
  const { core } = await given([
    ...[gpuClass('l40s', { booking: { maxAdvance: '720h' } }), gpuClass('h100'), node('n1', 8)],
    ...[held('a', 2, 'n1', { endsAt: january(3) }), booked('b', 6, 'n1', 5, 20), claim('c', 1)],
  ]);
  shown = await show(core);
  browser = await launchBrowser();
  // Its times are in UTC wherever the reader is.
  page = await browser.newPage({ timezoneId: 'Asia/Tokyo', viewport: { width: 390, height: 800 } });
  page.on('pageerror', (error) => complaints.push(error.message));
  await page.goto(`${shown.url}/ledger`);
  await page.locator('.steps').waitFor();
}, 120_000);

afterAll(async () => {
  await browser?.close();
  shown?.close();
});

test('a class with dates has a timeline, drawn to scale and said in words', async () => {
  expect(await labels()).toEqual([
    'Now: 3 taken, 0 booked, 5 free',
    'From 3 Jan 00:05: 1 taken, 0 booked, 7 free',
    'From 5 Jan 00:00: 1 taken, 6 booked, 1 free',
    'From 20 Jan 00:05: 1 taken, 0 booked, 7 free',
  ]);
  const [first, booking] = await Promise.all(
    ['.steps li:first-child', '.steps .booked'].map((selector) => page.locator(selector).boundingBox()),
  );
  expect(booking.width / first.width).toBeCloseTo(15 / 2, 0);
  expect(booking.height / first.height).toBeCloseTo(6 / 8, 1);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(390);
});

test('nodes and claims show what is booked, and when', async () => {
  expect(await page.locator('.node .cells').getAttribute('aria-label')).toBe(
    'nvidia.com/L40S: 3 held, idle; 4 booked; 1 free',
  );
  expect(await page.locator('#claims tr:has-text("Booked") td').allTextContents()).toEqual(
    expect.arrayContaining(['b', '6', '5 Jan – 20 Jan']),
  );
});

test('a shorter range leaves out the later steps', async () => {
  await page.getByRole('link', { name: 'A week' }).click();
  await page.locator('.steps li').nth(3).waitFor({ state: 'detached' });
  expect([(await labels()).length, complaints]).toEqual([3, []]);
});
