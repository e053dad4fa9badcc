// Writes docs/ledger.png: `npm run screenshot`. With a folder as argument, it writes there pictures of
// an empty fleet and of 5 and 1,000 nodes with long names: on a phone and a desktop, in light and dark.
// The cluster is the in-memory one.
import { join } from 'node:path';
import { GPU_HISTORIES } from '../../src/api/kinds.js';
import { packagePath } from '../../src/runtime/package.js';
import { BOOKINGS, busyFleet, GROUPS, LOANS, NEWCOMERS, TENANTS } from '../insight/fleet.js';
import { World } from '../support/world.js';
import { manyIntervals, pagesOf } from '../usage/history/given.js';
import { launchBrowser } from './browser.js';
import { show } from './show.js';

const [folder] = process.argv.slice(2);
const looks = [1440, 390].flatMap((width) =>
  (['light', 'dark'] as const).map((colorScheme) => ({ width, colorScheme })),
);
const browser = await launchBrowser();

for (const size of folder ? [0, 5, 1000] : [16]) {
  const world = new World({ kubelet: size < 100 });
  // The clock starts on the first of a month, so the chart is of the month before.
  const from = world.clock.now() - 31 * 86_400_000;
  const past = [...manyIntervals(size && 900, from, { days: 31, tenants: TENANTS.length })].map((each) => ({
    ...each,
    namespace: TENANTS[Number(each.namespace.at(-1)) - 1],
  }));
  for (const page of pagesOf(past, from)) world.server.create(GPU_HISTORIES, page);
  if (size > 0) world.seed(...busyFleet(size, folder && 'gke-prod-eu-west4-gpu-l40s-pool-7f3a9c1d'));
  await world.clock.advance(3 * 3_600_000);
  const { core } = world.start();
  await world.settle();
  for (const object of size > 0 ? [...BOOKINGS, ...LOANS, ...NEWCOMERS, ...GROUPS] : []) {
    world.seed(object);
    await world.clock.advance(130_000);
  }
  const shown = await show(core);
  for (const { width, colorScheme } of folder ? looks : looks.slice(0, 1)) {
    const page = await browser.newPage({ colorScheme, viewport: { width, height: 900 } });
    await page.clock.setFixedTime(world.clock.now());
    await page.goto(`${shown.url}/ledger?month=${new Date(from).toISOString().slice(0, 7)}`);
    await page.getByText(/as of/).waitFor();
    await page.getByText('Download CSV').waitFor();
    const path = folder
      ? join(folder, `${size}-${width}-${colorScheme}.png`)
      : packagePath('docs', 'ledger.png');
    await page.screenshot({ path, fullPage: true });
    await page.close();
    console.log(path);
  }
  shown.close();
  world.crash();
}
await browser.close();
