// The page in Chromium, the commands and the metrics, against our built binary and a real control plane.
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import type { Browser, Page } from 'playwright-core';
import { parse } from 'yaml';
import { ANNOTATION, quotaKey } from '../../src/api/keys.js';
import { packagePath } from '../../src/runtime/package.js';
import * as b from '../../src/sandbox/builders.js';
import { freePort } from '../../src/sandbox/ports.js';
import { launchBrowser } from '../page/browser.js';
import { eventually, useCluster } from './support/cluster.js';
import { gpuLedger, run } from './support/run.js';

const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>';
const ESCAPE = '\u001b[2J';
const acme = { namespace: 'tenant-acme' };

const cluster = useCluster({ scheduler: 'extender', standIns: true });
const get = (path, headers = {}) => fetch(cluster.url + path, { headers });
const ledger = async (query = '') => (await get(`/ledger${query}`)).json();
const fromCluster = (...args) => gpuLedger([...args, '--kubeconfig', cluster.kubeconfig]);
const fromServer = (...args) => gpuLedger([...args, '--url', cluster.url]);

beforeAll(async () => {
  await cluster.serve();
  await cluster.create(
    b.namespace(acme.namespace),
    b.quota(acme.namespace, { [quotaKey('total')]: '6' }),
    b.gpuClass('l40s', { displayName: MARKUP + ESCAPE }),
    b.gpuClass('h100'),
    b.node('n1', 8, { memory: '8Gi' }),
    b.node('n2', { [b.resourceOf('h100')]: 4 }),
    b.claim('train', 4, acme),
    b.claim('hungry', 1),
  );
  // A claim whose pod is there already is not bound where that pod cannot run.
  await eventually(async () =>
    expect((await ledger()).claims.map(({ phase }) => phase)).toEqual(['Bound', 'Bound']),
  );
  await cluster.create(
    b.pod('trainer', { ...acme, gpus: 4, claims: ['train'] }),
    b.pod('raw', { gpus: 1 }),
    b.pod('hungry', { gpus: 1, claims: ['hungry'], memory: '64Gi' }),
    b.pod('garbled', { gpus: 1, annotations: { [ANNOTATION.claims]: MARKUP } }),
  );
  await eventually(async () => {
    const { nodes, waiting } = await ledger();
    expect(Object.values(nodes[0].resources)).toEqual([
      { allocatable: 8, held: 5, raw: 1, reserved: 0, free: 2, borrowed: 0 },
    ]);
    expect(waiting).toContainEqual(
      expect.objectContaining({ object: 'pod/hungry', reason: 'HostResources' }),
    );
    expect((await (await get('/explain?object=pod/hungry')).json()).scheduler).toMatch(/Insufficient memory/);
    expect((await ledger('?namespace=tenant-acme')).decisions.map(({ action }) => action)).toContain(
      'PodBound',
    );
  });
});

describe('the commands', () => {
  test('status gives from a kubeconfig what the server gives', async () => {
    const { classes, nodes, claims, tenants } = await ledger('?namespace=tenant-acme');
    const expected = { classes, nodes, claims, tenants };
    expect(claims).toMatchObject([
      { name: 'train', className: 'l40s', count: 4, phase: 'Attached', nodeName: 'n1' },
    ]);
    expect(parse((await fromCluster('status', '-n', acme.namespace, '-o', 'yaml')).stdout)).toMatchObject(
      expected,
    );
    expect(JSON.parse((await fromServer('status', '-n', acme.namespace, '-o', 'json')).stdout)).toMatchObject(
      expected,
    );
  });

  test('explain reads a Job that has no pods, from a kubeconfig and through the server', async () => {
    const { spec } = b.pod('', { gpus: 9, spec: { restartPolicy: 'Never' } });
    await cluster.create({
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { name: 'large', namespace: 'default' },
      spec: { suspend: true, template: { spec } },
    });
    for (const from of [fromCluster, fromServer]) {
      expect((await from('explain', 'job/large', '-n', 'default')).stdout).toContain(
        'It is suspended. Were a pod made now: The largest node has 8',
      );
      const order = await from('explain', '--class', 'h100', '--count', '2', '--replicas', '2');
      expect(order.stdout).toContain('a group of 2 members of 2 h100 in default: Fits');
    }
  });

  test('status says when its filters match nothing', async () => {
    expect(await fromServer('status', '--node', 'n9')).toMatchObject({
      code: 0,
      stderr: 'No GPU node, claim or pod matches --node n9.\n',
    });
  });

  test("a tenant's text cannot drive the terminal", async () => {
    const { stdout } = await fromServer('status', '-o', 'wide');
    expect(stdout).toContain(`${MARKUP}\\u001b[2J`);
    expect(stdout).not.toContain('\u001b');
  });

  test("explain gives the host's figures, and the real scheduler's message", async () => {
    for (const ask of [fromCluster, fromServer]) {
      const { stdout } = await ask('explain', 'pod/hungry');
      expect(stdout).toMatch(
        /^pod\/hungry in default: Waits \(HostResources\)[^]*Insufficient memory[^]*it wants 64Gi memory, and n1 has 8Gi/,
      );
    }
  });

  test('explain answers for an order', async () => {
    const { stdout } = await fromCluster('explain', '--class', 'h100', '--count', '3', '-n', acme.namespace);
    expect(stdout).toMatch(/Waits \(Budget\)[^]*ResourceQuota gpus +total +4 +6/);
  });

  test('explain answers for a term', async () => {
    expect((await fromCluster('explain', '--class', 'h100', '--for', '336h')).stdout).toMatch(
      /until \S+: Fits/,
    );
    const { stdout } = await fromServer('explain', '--class', 'h100', '--at', '2999-01-01');
    expect(stdout).toMatch(/from 2999-01-01T00:00:00Z: Waits \(TermNotAllowed\)/);
  });

  test('a mistake gets one line that names it', async () => {
    const line = (code, text) => ({
      code,
      stdout: '',
      stderr: expect.stringMatching(new RegExp(`^error: ${text}.*\n$`)),
    });
    expect(await fromServer('explain', 'claim/nope')).toEqual(
      line(1, 'claim/nope is not in namespace default'),
    );
    expect(await fromServer('explain', 'nope')).toEqual(line(2, 'the object must be vm/NAME'));
    expect(await gpuLedger(['status', '--url', `http://127.0.0.1:${await freePort()}`])).toEqual(
      line(1, 'cannot reach'),
    );
    for (const query of ['?limit=many', '?node=a&node=b'])
      expect((await get(`/ledger${query}`)).status).toBe(400);
  });
});

describe('the page', () => {
  let browser: Browser;
  let page: Page;
  const complaints: string[] = [];
  const texts = (selector) => page.locator(selector).allTextContents();
  const shows = (selector, expected) =>
    eventually(async () => expect(await texts(selector)).toEqual(expected));

  beforeAll(async () => {
    browser = await launchBrowser();
    page = await browser.newPage();
    page.setDefaultTimeout(60_000);
    page.on('console', (message) => complaints.push(message.text()));
    page.on('pageerror', (error) => complaints.push(error.message));
    await page.goto(cluster.url);
  });
  afterAll(() => browser?.close());

  test("draws each node's GPUs as cells, and says the same in words", async () => {
    await shows('.node a', ['n1', 'n2']);
    const cells = page.locator('.node .cells').first();
    expect(await cells.getAttribute('aria-label')).toBe('nvidia.com/L40S: 5 in use; 1 raw; 2 free');
    expect(await cells.locator('.unit').count()).toBe(8);
    expect(await texts('#tenants .budget')).toEqual(['4 of 6total']);
  });

  test("shows each node's CPU and memory", async () => {
    await shows('.node .host', ['128 CPU, 8Gi free', '128 CPU, 1Ti free']);
    expect(await texts('#hosts tbody tr:nth-child(2) td')).toEqual(['n1', 'memory', '8Gi', '–', '–', '8Gi']);
  });

  test('shows markup as text, under a policy that allows only our own files', async () => {
    await cluster.create(b.claim('adopter', 1, { annotations: { [ANNOTATION.adopt]: MARKUP } }));
    await page.getByText('NotAdoptable').waitFor();
    expect((await texts('#classes')).join()).toContain(MARKUP);
    expect(await page.locator('main img').count()).toBe(0);
    expect(await page.title()).toBe('GPU ledger');
    const { headers } = await get('/ledger', { accept: 'text/html' });
    expect(headers.get('content-security-policy')).toMatch(/^default-src 'none'; script-src 'self';/);
    expect(complaints).toEqual([]);
  });

  test('a new claim appears with no reload, and the focus stays', async () => {
    await page.locator('.node a').last().focus();
    await page.evaluate('window.loaded = "once"');
    await cluster.create(b.claim('fresh', 2, { className: 'h100' }));
    await shows('#claims tr:has-text("fresh") td:nth-child(5)', ['Bound']);
    expect(await page.locator('.node .unit.idle').count()).toBe(2);
    expect(await page.evaluate('[window.loaded, document.activeElement.textContent]')).toEqual([
      'once',
      'n2',
    ]);
  });

  test('filters work by keyboard, by link, by address and with the back button', async () => {
    const claims = '#claims td:nth-child(2)';
    await page.getByLabel('Namespace', { exact: true }).fill(acme.namespace);
    await page.keyboard.press('Enter');
    await shows(claims, ['train']);
    expect(page.url()).toBe(`${cluster.url}/ledger?namespace=tenant-acme`);

    await page.goBack();
    await page.locator('.node a', { hasText: 'n2' }).press('Enter');
    await shows('.node a', ['n2']);

    await page.goto(`${cluster.url}/ledger?class=h100`);
    await shows(claims, ['fresh']);
    expect(await page.locator('[name=class]').inputValue()).toBe('h100');
  });

  test('a large fleet is paged', async () => {
    await cluster.create(...Array.from({ length: 121 }, (_, index) => b.node(`x${100 + index}`, 1)));
    await page.goto(`${cluster.url}/ledger?class=l40s`);
    await page.locator('#nodes').getByText('1–120 of 122').waitFor();
    await page.locator('#nodes').getByRole('link', { name: 'Next' }).click();
    await shows('.node a', ['x219', 'x220']);
  });

  test('says so when the server cannot be reached', async () => {
    await page.context().setOffline(true);
    await page.getByRole('alert').getByText('What is shown may be old').waitFor();
    await page.context().setOffline(false);
    await page.getByRole('alert').waitFor({ state: 'hidden' });
  });
});

describe('promtool', () => {
  const file = (name) => packagePath('manifests', 'chart', 'files', name);
  const promtool = (args, input?) =>
    run('promtool', args, { input }).catch(() => {
      throw new Error("put promtool on PATH; it comes with Prometheus, as in Debian's package prometheus");
    });
  const queries = JSON.parse(readFileSync(file('dashboard.json'), 'utf8')).panels.flatMap(({ targets }) =>
    targets.map(({ expr }) => expr.replaceAll('$__rate_interval', '5m')),
  );

  test('accepts the metrics', async () => {
    const text = await (await get('/metrics')).text();
    expect(text).toMatch(/^gpu_ledger_verb_duration_seconds_count\{verb="bind"\} [1-9]/m);
    expect(await promtool(['check', 'metrics'], text)).toEqual({ code: 0, stdout: '', stderr: '' });
  });

  test('passes the tests of the alert rules', async () => {
    const result = await promtool(['test', 'rules', packagePath('test', 'insight', 'alerts.yaml')]);
    expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining('SUCCESS') });
  });

  test("parses the dashboard's queries", async () => {
    const rules = queries.map((expr, index) => ({ record: `panel:${index}`, expr }));
    const path = cluster.write('dashboard.json', JSON.stringify({ groups: [{ name: 'dashboard', rules }] }));
    expect(await promtool(['check', 'rules', path])).toMatchObject({ code: 0 });
  });

  test('every metric of the dashboard and the alerts is served, and every one served is documented', async () => {
    const names = (text, pattern) => [...new Set(text.match(pattern))];
    const text = await (await get('/metrics')).text();
    const used = names(queries.join() + readFileSync(file('alerts.yaml'), 'utf8'), /gpu_ledger_\w+/g);
    expect(names(text, /^gpu_ledger_\w+/gm)).toEqual(expect.arrayContaining(used));
    const documented = names(
      readFileSync(packagePath('docs', 'observability.md'), 'utf8'),
      /gpu_ledger_\w+/g,
    );
    expect(documented).toEqual(expect.arrayContaining(names(text, /(?<=^# TYPE )gpu_ledger_\w+/gm)));
  });
});
