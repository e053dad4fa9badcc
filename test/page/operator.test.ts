// An operator's everyday jobs, in Chromium.
import { describe, expect, test } from '@jest/globals';
import { ANNOTATION, quotaKey } from '../../src/api/keys.js';
import { GPU_CLAIMS, GPU_HISTORIES, NODES } from '../../src/api/kinds.js';
import { survey } from '../../src/insight/survey.js';
import { plain } from '../../src/insight/text/layout.js';
import { statusText } from '../../src/insight/text/status.js';
import * as b from '../../src/sandbox/builders.js';
import { held, january } from '../insight/fleet.js';
import { rawOn } from '../insight/racks.js';
import { manyIntervals, pagesOf } from '../usage/history/given.js';
import { useBrowser } from './visit.js';

const visit = useBrowser();
const many = (count, make) => Array.from({ length: count }, (_, index) => make(100 + index));
const status = (core) => statusText(survey(core), false, plain).replace(/ +/g, ' ');
const focused = (page) => page.evaluate('document.activeElement.textContent');
const fail = (world, name) =>
  world.server.patch(NODES, name, { status: b.node(name, 2, { ready: false }).status }, 'status');
const LONG = 'gke-prod-eu-west4-gpu-l40s-pool-7f3a9c1d';

describe('what is listed', () => {
  test.each([
    ['pod/p', b.pod('p', { gpus: 4, claims: ['a'] })],
    ['vmi/v', b.vm('v', { gpus: 4, claims: ['a'] })],
  ])('a waiting claim keeps its one row, its reason and its age when %s names it', async (name, consumer) => {
    const { world, core, refresh, rows } = await visit([b.node('n1', 2), b.claim('a', 4)]);
    await world.clock.advance(600_000);
    world.seed(consumer);
    await refresh();
    expect(await rows('waiting')).toEqual([
      expect.stringContaining(`10m|default|claim/a for ${name}|Capacity|`),
    ]);
    expect(status(core)).toContain(`default ${name} a 10m Capacity`);
  });

  test('a claim has a row of its own if its pod waits for another reason', async () => {
    const { texts } = await visit([
      b.node('n1', 2),
      b.claim('a', 4),
      b.pod('p', { gpus: 5, claims: ['a', 'typo'] }),
    ]);
    expect((await texts('#waiting .tag')).sort()).toEqual(['Capacity', 'ClaimMissing']);
  });

  test('a move shows on the node that the claim left, even once that is deleted', async () => {
    const fleet = [b.node('n1', 2), b.node('n2', 2), held('a', 1, 'n1')];
    const { world, refresh, rows, open } = await visit(fleet, { query: '?node=n1' });
    const moved = [expect.stringContaining('|Moved|claim/a in default|n2|Moved from n1 to n2')];
    world.server.patch(NODES, 'n1', { spec: { unschedulable: true } });
    await refresh();
    expect(await rows('decisions')).toEqual(moved);
    for (const name of ['n1', 'n2']) world.server.delete(NODES, name);
    await world.settle();
    await open('?node=n1&class=l40s');
    expect(await rows('decisions')).toEqual(moved);
  });

  test('the node of a Lost claim is shown above it, whatever the other filters', async () => {
    const fleet = [b.node('down', 2), b.node('gone', 2), held('a', 2, 'down'), held('b', 2, 'gone')];
    const { world, refresh, open, texts } = await visit(fleet);
    world.server.delete(NODES, 'gone');
    fail(world, 'down');
    await refresh(3_600_000);
    for (const [node, flag] of Object.entries({ down: 'NotReady', gone: 'Gone' }))
      for (const other of ['class=l40s', 'namespace=default']) {
        await open(`?node=${node}&${other}`);
        expect([await texts('#nodes :is(a, .tag)'), await texts('#claims td:nth-child(5)')]).toEqual([
          [node, flag],
          ['Lost'],
        ]);
      }
  });

  test('a raw key alone is a budget, and one that is exceeded is not merely full', async () => {
    const { core, rows } = await visit([
      ...[b.node('n1', 8), held('a', 3, 'n1'), held('b', 2, 'n1', { namespace: 'full' })],
      ...[b.quota('default', { [quotaKey('total')]: '2' }), b.quota('full', { [quotaKey('total')]: '2' })],
      ...[
        b.quota('raw', { 'requests.nvidia.com/L40S': '4' }),
        b.quota('nics', { 'requests.example.com/nic': '4' }),
      ],
    ]);
    expect(await rows('tenants')).toEqual([
      'default|–|3|–|3 of 2totalover by 1',
      'full|–|2|–|2 of 2total',
      'raw|–|–|–|0 of 4nvidia.com/L40S',
    ]);
    expect(status(core)).toMatch(/total=3\/2\(over\)\n.*total=2\/2\n/);
  });

  test('a taint that the class does not tolerate is flagged, and maintenance has its end', async () => {
    const tainted = (name, key) => b.node(name, 1, { taints: [{ key, effect: 'NoSchedule' }] });
    const { core, texts } = await visit(
      [
        b.gpuClass('l40s', { tolerations: [{ key: 'gpu', operator: 'Exists' }] }),
        ...[tainted('n1', 'gpu'), tainted('n2', 'repair')],
        b.node('n3', 1, { annotations: { [ANNOTATION.maintenanceUntil]: january(3, '14:30') } }),
      ],
      { query: '?flagged=true' },
    );
    expect(await texts('.node :is(a, .tag, .why)')).toEqual([
      ...['n2', 'Tainted', 'Taints: repair'],
      ...['n3', 'Maintenance', 'Until 3 Jan 14:30 UTC'],
    ]);
    expect(status(core)).toContain(`Maintenance ${january(3, '14:30')}`);
  });

  test('a deleted claim that still holds is Terminating', async () => {
    const { world, core, refresh, texts } = await visit([
      b.node('n1', 2),
      b.claim('a'),
      b.pod('p', { gpus: 1, claims: ['a'] }),
    ]);
    world.server.delete(GPU_CLAIMS, 'default/a');
    await refresh();
    expect(await texts('#claims td:nth-child(5)')).toEqual(['Terminating']);
    expect(status(core)).toContain('default a l40s 1 Terminating n1 pod/p');
  });
});

describe('a GPU is counted once', () => {
  test('on an overbooked node', async () => {
    const { page, texts } = await visit([b.node('n1', 2), held('a', 1, 'n1'), rawOn('around', 2, 'n1')]);
    expect(await page.locator('#classes .bar').getAttribute('aria-label')).toBe('1 held, idle; 2 raw');
    expect(await texts('#classes .legend li')).toEqual(['1held, idle', '2raw', '1of these overbooked']);
    expect(await page.locator('.node .unit').count()).toBe(3);
  });

  test('under a running pod whose claim is Lost', async () => {
    const { world, refresh, rows } = await visit([
      b.node('n1', 2),
      b.claim('a', 2),
      b.pod('p', { gpus: 2, claims: ['a'] }),
    ]);
    world.server.delete(NODES, 'n1');
    await refresh();
    expect(await rows('tenants')).toEqual(['default|–|–|–|2|no limit']);
    expect(await rows('raw')).toEqual(['default|p its claim is Lost|nvidia.com/L40S|2|n1']);
  });
});

describe('a refresh', () => {
  const waits = (count) => many(count, (index) => b.claim(`${LONG}-${index}`, 4));

  test('keeps what is in view, the focus and the selection, as rows come before them', async () => {
    const { world, page, refresh } = await visit([b.node('n1', 2), ...waits(30)], { width: 700 });
    const [list, row] = [
      page.locator('#claims .scroll'),
      page.locator('#claims tr', { hasText: `${LONG}-115` }),
    ];
    const link = await row.getByRole('link', { name: 'default' }).elementHandle();
    await row.locator('td:nth-child(2)').selectText();
    await link.focus();
    await page.locator('#waiting .scroll').evaluate((element) => (element.scrollLeft = 40));
    await list.evaluate((element) => element.scrollIntoView());
    const before = await row.boundingBox();
    world.seed(b.claim('early', 1), b.group('g', 2, 4));
    await refresh(120_000);
    expect((await row.boundingBox()).y).toBeCloseTo(before.y, -0.5);
    expect(await link.evaluate((element) => element.matches(':focus'))).toBe(true);
    expect(await page.evaluate('getSelection().toString()')).toBe(`${LONG}-115`);
    expect(await page.locator('#waiting .scroll').evaluate((element) => element.scrollLeft)).toBe(40);

    world.server.delete(GPU_CLAIMS, `default/${LONG}-115`);
    await refresh();
    expect(await page.evaluate('document.activeElement.ariaLabel')).toBe('Claims');
  });

  test('that fails says so in sight, and shows no old rows under a new filter', async () => {
    const { page, server } = await visit([b.node('n1', 2), ...waits(30)], { width: 390 });
    await page.locator('#tenants').scrollIntoViewIfNeeded();
    server.close();
    await page.getByRole('alert').getByText('What is shown may be old').waitFor();
    const { y, height } = await page.getByRole('alert').boundingBox();
    expect([y > 0, y + height < 700, await page.evaluate('scrollY > 700')]).toEqual([true, true, true]);
    await page.getByLabel('Namespace', { exact: true }).fill('other');
    await page.keyboard.press('Enter');
    await page.locator('#claims').waitFor({ state: 'hidden' });
    await page.goBack();
    await page.locator('#claims').waitFor();
  });
});

test.each([390, 1440])('at %i px, long names and reasons are whole and on the screen', async (width) => {
  const names = [`${LONG}-9nml`, `${LONG}-x2kq`];
  const fleet = [...names.flatMap((name) => [b.node(name, 2), held(`on-${name}`, 1, name)]), b.claim('a', 4)];
  const { page, texts } = await visit(fleet, { width });
  expect(await texts('.node a')).toEqual(names);
  const cut = await page
    .locator('html, .scroll, td, .node, .node a')
    .evaluateAll((all) =>
      all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.textContent),
    );
  expect(cut).toEqual([]);
});

describe('paging and searching', () => {
  test('Next, by keyboard, goes forward and stops at the end', async () => {
    const { page, shows } = await visit(many(250, (index) => b.node(`n${index}`, 1)));
    await page.locator('#nodes').getByRole('link', { name: 'Next' }).focus();
    for (const range of ['121–240', '241–250', '241–250']) {
      await page.keyboard.press('Enter');
      await shows('#nodes .heading > .muted', [`${range} of 250`]);
      expect(await focused(page)).toBe('Next ›');
    }
  });

  test('200 claims are paged, and found by a part of a name, which changes no figure', async () => {
    const fleet = [b.node('n1', 200), ...many(200, (index) => held(`train-${index}-x`, 1, 'n1'))];
    const { page, shows, texts, rows } = await visit(fleet, { query: '?namespace=default' });
    await page.locator('#claims').getByRole('link', { name: 'Next' }).click();
    await shows('#claims .heading > .muted', ['121–200 of 200']);
    expect((await texts('#claims td:nth-child(2)'))[0]).toBe('train-220-x');
    await page.getByRole('searchbox').fill(' AIN-137 ');
    await page.keyboard.press('Enter');
    await shows('#claims td:nth-child(2)', ['train-137-x']);
    await page.getByRole('searchbox').fill('efaul');
    await page.keyboard.press('Enter');
    await shows('#claims .heading > .muted', ['1–120 of 200']);
    expect(await rows('tenants')).toEqual(['default|–|200|–|no limit']);
  });

  test('so are the GPU-hours', async () => {
    const first = ({ clock, server }) => {
      const from = clock.now() - 31 * 86_400_000;
      const past = [...manyIntervals(130, from, { days: 20, tenants: 1 })];
      const spread = past.map((each, index) => ({ ...each, namespace: `team-${100 + index}` }));
      for (const one of pagesOf(spread, from)) server.create(GPU_HISTORIES, one);
    };
    const { page, shows, open } = await visit([], { first, query: '?month=2029-12' });
    await page.locator('#usage').getByRole('link', { name: 'Next' }).click();
    await page.getByText('tenants 121–130 of 130').waitFor();
    expect(await page.locator('#usage tbody tr').count()).toBe(10);
    await open('?month=2029-12&search=m-107');
    await shows('#usage td a', ['team-107']);
  });

  test('an address past the end shows the last page, and a wrong one says what is wrong', async () => {
    const fleet = [...many(5, (index) => b.node(`n${index}`, 1, { cordoned: index === 100 })), b.claim('a')];
    const { page, open, texts } = await visit(fleet, { query: '?offset=500&claimsOffset=7' });
    expect([await texts(':is(#nodes, #claims) .heading > .muted'), new URL(page.url()).search]).toEqual([
      ['5', '1'],
      '',
    ]);
    await open('?flagged=1');
    expect([await texts('.node a'), await page.getByLabel('Flagged').isChecked()]).toEqual([['n100'], true]);
    await open('?offset=many');
    expect(await texts('#updated, #outage')).toEqual([
      'Not loaded',
      expect.stringContaining('offset must be a whole number'),
    ]);
    await page.getByRole('link', { name: 'Clear' }).click();
    await page.locator('.node').nth(4).waitFor();
  });
});
