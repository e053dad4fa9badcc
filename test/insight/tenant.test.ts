// A tenant's answers, through the real listener and routes. Real tokens are in test/e2e/tenant.test.ts.
import { Agent } from 'node:https';
import { expect, test } from '@jest/globals';
import { Router } from 'express';
import { WAIT_REASONS } from '../../policy/model/wait.js';
import { quotaKey } from '../../src/api/keys.js';
import { GPU_HISTORIES } from '../../src/api/kinds.js';
import { checkPrivate } from '../../src/cli/cluster/credentials.js';
import { readOwn } from '../../src/cli/cluster/own.js';
import { readQuestion } from '../../src/insight/explain/question.js';
import { readJob } from '../../src/insight/explain/read-job.js';
import { insightRoutes } from '../../src/insight/routes.js';
import { finish } from '../../src/insight/steps.js';
import { survey } from '../../src/insight/survey.js';
import { explainingOwn } from '../../src/insight/tenant/explain.js';
import { tenantRoutes } from '../../src/insight/tenant/routes.js';
import { surveyingOwn } from '../../src/insight/tenant/survey.js';
import { ApiError } from '../../src/kube/api.js';
import * as b from '../../src/sandbox/builders.js';
import { eventually } from '../../src/sandbox/eventually.js';
import { call } from '../server/client.js';
import { anonymous, files } from '../server/given.js';
import { replica } from '../server/replica.js';
import { held } from './fleet.js';
import { given } from './given.js';
import { job, podsOf } from './jobs.js';
import { CASES, MARK, neighbours, OTHER, OWN } from './tenant-cases.js';

const own = { namespace: OWN };

/** A stand-in for the reviews: a token is the name of the namespace whose claims it may list, or `operator`. */
const reviews = {
  create: async (_kind, { spec: { token, user, resourceAttributes } }) => ({
    status: {
      authenticated: true,
      user: { username: token },
      allowed: user === 'operator' || user === resourceAttributes?.namespace,
    },
  }),
};

async function serving(objects, options = undefined) {
  const { world } = await given([...neighbours(), ...objects], options);
  world.seed(...(options?.later ?? []));
  if (options?.later) await world.settle();
  // The leader has the journal, the reservations and the earmarks.
  const { core, api } = world.leader;
  // Unpaced, unless a test needs the operator's routes too.
  const { router: views = Router(), forTenants } = options?.withOperator
    ? insightRoutes(core, api)
    : { forTenants: tenantRoutes(core, api, options?.run ?? (async (steps) => finish(steps))) };
  const { tlsUrl } = await replica({ files: files(), api: reviews as never, views, forTenants });
  const agent = new Agent({ keepAlive: true });
  const get = (path, token = OWN) =>
    call(tlsUrl + path, undefined, { ...anonymous, agent, headers: { authorization: `Bearer ${token}` } });
  const json = async (path) => JSON.parse((await get(`${path}&namespace=${OWN}`)).text);
  return { get, json, api, core, read: () => readOwn(api, OWN) };
}

test.each(WAIT_REASONS)('a tenant that waits for %s is told so, and nothing of another', async (reason) => {
  const [object, objects, options] = CASES[reason];
  const { core, json, read } = await serving(objects, options);
  expect(JSON.stringify(survey(core))).toMatch(MARK);

  const part = await read();
  const explained = [
    await json(`/explain?object=${object}`),
    finish(explainingOwn(part, readQuestion({ object, ...own }) as never)),
  ];
  const reports = [await json('/ledger?'), finish(surveyingOwn(part, {}))];
  for (const answer of explained)
    expect(answer).toMatchObject({ verdict: 'Waits', reason, advice: [expect.any(String)] });
  for (const { waiting } of reports)
    expect(waiting).toContainEqual(
      expect.objectContaining(reason === 'Group' ? { object: 'group/g' } : { reason }),
    );
  // Events are read with the tenant's own rights, and those of others than gpu-ledger are quoted.
  explained[1].events = explained[1].events.filter((event) => event.reason !== 'FailedScheduling');
  const others = [];
  for (const path of [
    '/explain?class=l40s&count=3',
    '/explain?class=l40s&replicas=3',
    '/usage?by=claim,node',
    '/history?',
  ])
    others.push(await json(path));
  expect(others.filter((answer) => 'Error' in answer)).toEqual([]);
  expect(JSON.stringify([explained, reports, others])).not.toMatch(MARK);
});

test('no parameter, path or spelling reaches another namespace', async () => {
  const { get } = await serving([held('a', 1, 'n1', own)]);
  const refused = [
    ...['/ledger', '/explain', '/usage', '/history'].flatMap((path) => [
      path,
      `${path}?namespace=`,
      `${path}?namespace=${OTHER}`,
      `${path}?namespace=${OWN}&namespace=${OTHER}`,
    ]),
    ...['/metrics', '/ledger/', '/LEDGER', '/ledger/page.js', '/'].map((path) => `${path}?namespace=${OWN}`),
    ...['n1', 'none'].map((node) => `/explain?namespace=${OWN}&object=node/${node}`),
  ];
  for (const path of refused) expect([path, (await get(path)).status]).toEqual([path, 403]);

  const about = async (name) =>
    (await get(`/explain?namespace=${OWN}&object=claim/${name}`)).text.replace(name, '');
  expect(await about('secret-idle')).toBe(await about('none'));
  for (const path of [
    '/ledger?node=n1',
    '/usage?format=csv',
    '/usage?format=totals',
    '/history?format=csv&node=n1',
  ]) {
    const { text } = await get(`${path}&namespace=${OWN}`);
    expect(text).toContain(OWN);
    expect(text).not.toMatch(MARK);
  }
});

test("an operator's answer to the same question at the same time is not shared", async () => {
  const { get } = await serving([b.claim('a', 3, own)], { withOperator: true });
  const path = `/explain?object=claim/a&namespace=${OWN}`;
  const [operator, tenant] = await Promise.all([get(path, 'operator'), get(path)]);
  expect(operator.text).toMatch(MARK);
  expect(tenant.text).not.toMatch(MARK);
});

test("a budget shows the namespace's own use, without its parent's limit or its child's claims", async () => {
  const { json } = await serving([
    b.tenant('tenant-root', 'tenant-root', { [quotaKey('total')]: '7717' }),
    b.tenant(OWN, 'tenant-root', { [quotaKey('total')]: '2' }),
    ...[held('a', 1, 'n1', own), held('secret-child', 1, 'n1', { namespace: `${OWN}-secret` })],
  ]);
  const { budgets, claims } = await json('/ledger?');
  expect(budgets).toEqual([{ source: `tenant ${OWN}`, key: 'total', used: 1, limit: 2 }]);
  expect(claims).toMatchObject([{ name: 'a' }]);
  expect(await json('/explain?class=l40s')).toMatchObject({
    reason: 'Budget',
    message: expect.stringContaining('whose limit is 2'),
  });
});

test('what runs, what is stopped and a raw pod are explained', async () => {
  const { json, read } = await serving([
    ...[held('a', 1, 'n1', own), b.pod('p', { ...own, gpus: 1, claims: ['a'] })],
    ...[held('b', 1, 'n1', own), b.vm('v', { ...own, gpus: 1, claims: ['b'], runStrategy: 'Halted' })],
    b.vm('typo', { ...own, gpus: 1, claims: ['c'], runStrategy: 'Halted' }),
    b.pod('raw', { ...own, gpus: 1 }),
  ]);
  const about = (object) => json(`/explain?object=${object}`);
  expect(await about('pod/p')).toMatchObject({ verdict: 'Placed', nodeName: 'n1', claims: [{ name: 'a' }] });
  expect(await about('vm/v')).toMatchObject({ verdict: 'Fits', claims: [{ name: 'b' }] });
  expect(await about('vm/typo')).toMatchObject({ verdict: 'Waits', reason: 'ClaimMissing' });
  expect(await about('pod/raw')).toMatchObject({ verdict: 'Waits' });
  expect(finish(surveyingOwn(await read(), {})).waiting).toMatchObject([
    { object: 'pod/raw', reason: 'Scheduler' },
  ]);
});

const onClaim = { ...own, gpus: 3, claims: ['a'] };
const elsewhere = { namespace: OTHER, gpus: 3, claims: ['secret-idle'] };

test.each([
  ['with no pods', [job(onClaim)], { reason: 'Capacity', claims: [{ name: 'a' }] }],
  ['with pods', [job(onClaim), ...podsOf(1, onClaim)], { reason: 'Capacity', pods: [{ count: 1 }] }],
  [
    'that names no claim of its own',
    [job({ ...elsewhere, ...own, claims: ['b'] })],
    { reason: 'ClaimMissing' },
  ],
  ['of raw pods', [job({ ...own, gpus: 3 }), ...podsOf(2, { ...own, gpus: 3 })], { pods: [{ count: 2 }] }],
  [
    'that has finished',
    [job(onClaim, {}, { conditions: [{ type: 'Complete', status: 'True' }] })],
    { verdict: 'Unconcerned' },
  ],
])('a Job %s is explained, and not its namesake in another namespace', async (_, objects, expected) => {
  const namesake = [job(elsewhere), ...podsOf(3, elsewhere)];
  const { json, api } = await serving([b.claim('a', 3, own), ...objects, ...namesake]);
  const answers = [await json('/explain?object=job/j')];
  const refusal = new ApiError(403, 'Forbidden', 'not in its namespace');
  const confined = {
    get: (kind, at) => (at.namespace === OWN ? api.get(kind, at) : Promise.reject(refusal)),
    list: (kind, at) =>
      at?.namespace === OWN || kind.kind === 'GPUClass' ? api.list(kind, at) : Promise.reject(refusal),
  } as never;
  const question = readQuestion({ object: 'job/j', ...own });
  const [part, read] = [await readOwn(confined, OWN), await readJob(confined, question)];
  answers.push(finish(explainingOwn({ ...part, events: [] }, question as never, read)));
  for (const answer of answers) expect(answer).toMatchObject({ verdict: 'Waits', ...expected });
  expect(JSON.stringify(answers)).not.toMatch(MARK);
});

test("another namespace's Job is as absent as one that does not exist", async () => {
  const { get } = await serving([job(elsewhere), ...podsOf(1, elsewhere)]);
  expect(await get(`/explain?object=job/j&namespace=${OWN}`)).toMatchObject({
    status: 404,
    text: JSON.stringify({ Error: `job/j is not in namespace ${OWN}` }),
  });
});

test('why the server cannot read a Job is for operators', async () => {
  const { get, api } = await serving([job(onClaim)]);
  api.always(({ kind }) => kind.kind === 'Job', new ApiError(500, '', 'secret'));
  expect(await get(`/explain?object=job/j&namespace=${OWN}`)).toMatchObject({
    status: 500,
    text: expect.not.stringMatching(MARK),
  });
});

test('a namespace has 4 questions under way and all have 64, and each place is given back', async () => {
  let [started, open] = [0, undefined];
  const gate = new Promise((resolve) => (open = resolve));
  const run = async (steps) => (started++, await gate, finish(steps));
  const { get } = await serving([], { run });
  const ask = (namespace, path = '/ledger?') => get(`${path}&namespace=${namespace}`, namespace);
  const underWay = [];
  const fill = async (namespace) => {
    underWay.push(...[1, 2, 3, 4].map(() => ask(namespace, '/explain?object=claim/none')));
    await eventually(() => expect(started).toBe(underWay.length));
  };
  await fill(OTHER);
  for (const path of ['/ledger?', '/explain?class=l40s', '/usage?', '/history?'])
    expect(await ask(OTHER, path)).toMatchObject({ status: 429, headers: { 'retry-after': '1' } });
  for (let index = 1; index < 16; index++) await fill(`tenant-${index}`);
  expect(await ask(OWN)).toMatchObject({ status: 429, text: expect.not.stringMatching(MARK) });
  open();
  expect(new Set((await Promise.all(underWay)).map(({ status }) => status))).toEqual(new Set([404]));
  for (const namespace of [OWN, OTHER]) expect((await ask(namespace)).status).toBe(200);
});

test.each([
  ['a group that is larger than the fleet', b.group('g', 9, 4, own), 'object=group/g'],
  ['a claim that is larger than any node', b.claim('c', 99, own), 'object=claim/c'],
  ['such an order', b.claim('c', 1, own), 'class=l40s&count=99'],
])('%s is not told to wait for room', async (_, object, question) => {
  const { json } = await serving([object]);
  const { advice } = await json(`/explain?${question}`);
  expect(advice).toEqual([expect.stringMatching(/^Waiting will not help/)]);
});

test("with no server, an order is judged by the class's status where that can tell", async () => {
  const part = await (await serving([])).read();
  const order = (asked) =>
    finish(explainingOwn(part, readQuestion({ ...own, class: 'l40s', ...asked }) as never));
  expect(order({ count: '2' })).toMatchObject({ verdict: 'Fits' });
  expect(order({ count: '3' })).toMatchObject({ verdict: 'Waits', reason: 'Capacity' });
  expect(order({ class: 'h100' })).toMatchObject({ reason: 'ClassNotFound' });
  expect(() => order({ count: '3', for: '1h' })).toThrow('ask with --url');
});

test('why the history cannot be read is for operators', async () => {
  const { get, api } = await serving([], { withOperator: true });
  api.always(({ kind }) => kind === GPU_HISTORIES, new ApiError(500, '', 'secret'));
  const ask = (token) => get(`/history?namespace=${OWN}`, token);
  expect(await ask('operator')).toMatchObject({ status: 503, text: expect.stringMatching(MARK) });
  expect(await ask(OWN)).toMatchObject({ status: 503, text: expect.not.stringMatching(MARK) });
});

test('a token goes over TLS or to loopback only', () => {
  const check = (url) => () => checkPrivate(new URL(url));
  for (const url of ['https://ledger.example', 'http://127.0.0.1:8888', 'http://[::1]', 'http://localhost'])
    expect(check(url)).not.toThrow();
  for (const url of ['http://ledger.example', 'http://127.0.0.1.example', 'http://192.0.2.1'])
    expect(check(url)).toThrow('plain HTTP');
});
