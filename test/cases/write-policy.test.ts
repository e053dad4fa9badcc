// Every write is handled alike: look before sending, end a doubt, back off from a refusal and say so once.
import { describe, expect, jest, test } from '@jest/globals';
import { GPU_CLAIMS, GPU_CLASSES, NODES, PODS, VMIS } from '../../src/api/kinds.js';
import { ApiError } from '../../src/kube/api.js';
import { SchedulingQueue } from '../../src/queue/queue.js';
import { resourceOf } from '../../src/sandbox/builders.js';
import { pod, rawPod, template, vm } from './consumers.js';
import { claim, gpuClass, MINUTE, node } from './things.js';
import { atTheGate, binding, down, given, placing, schedulerPaused, settings } from './world.js';

const denied = new ApiError(403, 'Forbidden', 'denied by a policy');
const sent = (world, { kind, verb }) =>
  world.api.requests.filter((one) => one.kind === kind && one.verb === verb).length;
const losing = (name) => (request) => request.name === name && request.body?.status?.phase === 'Lost';

describe('a write that has not been carried out is looked at again', () => {
  test('a throttled Binding is not sent once the scheduler has been told that the bind failed', async () => {
    const world = await given(schedulerPaused, node('n1', 1), rawPod('p'));
    const stop = world.api.always(binding, 'throttle');
    expect(await world.bind('p', 'n1')).toMatch(/yet to confirm/);
    await world.clock.advance(15_000);
    stop();
    await world.settle();
    expect([world.nodeOf('p'), world.units('n1').free]).toEqual([undefined, 1]);
  });

  const stoppedSet = () => [
    node('n1', 2),
    claim('a').on('n1'),
    claim('b').on('n1'),
    vm('vm').with('a', 'b').stopped(),
  ];

  test("a set's second claim is not marked Lost once its node is back", async () => {
    const world = await given(stoppedSet());
    const first = world.api.once(losing('a'), { answerDelay: 100 });
    world.drop(node('n1', 2));
    await world.clock.until(() => first.fired);
    world.put(node('n1', 2));
    await world.settle();
    expect([world.phasesOf('a'), world.phasesOf('b')]).toEqual([['Bound', 'Lost', 'Bound'], ['Bound']]);
  });

  test('a claim whose Lost write is throttled is not marked Lost once its node is back', async () => {
    const world = await given(stoppedSet());
    const stop = world.api.always(losing('a'), 'throttle');
    world.drop(node('n1', 2));
    await world.clock.advance(3000);
    world.put(node('n1', 2));
    await world.clock.advance(10);
    stop();
    await world.settle();
    expect([world.phasesOf('a'), world.phasesOf('b')]).toEqual([['Bound'], ['Bound']]);
  });
});

describe.each([
  ['Binding', [], binding],
  ['pin', [atTheGate], { kind: PODS, verb: 'patch' }],
])('a pod whose %s is denied', (_write, entrance, write) => {
  test("gives its template claim's GPU back, says why once, and starts when it is let", async () => {
    const world = await given(...entrance, node('n1', 1));
    const stop = world.api.always(write, denied);
    world.put(pod('p').with(template(1)));
    await world.clock.until(() => world.warnings('p').length > 0);
    world.put(claim('order').of('other'));
    await world.clock.until(() => world.claims().order === 'Bound on n1', 1000);
    await world.pass(MINUTE);
    expect([world.claims()['p-gpu-0'], world.records()]).toEqual(['Pending', ['gpu-order']]);
    expect(world.warnings('p').filter((reason) => reason === 'WriteRefused')).toHaveLength(1);
    stop();
    await world.remove(claim('order'));
    expect(world.stateOf('p')).toBe('on n1');
  });

  test('keeps its standing claim', async () => {
    const world = await given(...entrance, node('n1', 1), claim('a').on('n1'));
    const stop = world.api.always(write, denied);
    world.put(pod('p').with('a'), claim('order').of('other'));
    await world.clock.advance(5 * MINUTE);
    expect([world.phasesOf('a'), world.claims().order]).toEqual([['Bound', 'Attached'], 'Pending']);
    expect(sent(world, { kind: PODS, verb: write.verb ?? 'post' })).toBeLessThan(20);
    stop();
    await world.pass(MINUTE);
    expect(world.stateOf('p')).toBe('on n1');
  });
});

describe('a claim whose placement always gets a 500', () => {
  async function boundAfter(message) {
    const world = await given(node('n1', 8));
    const stop = world.api.always(placing('odd', 'n1'), new ApiError(500, 'InternalError', message));
    const start = world.clock.now();
    world.put(claim('odd', 8).of('other'), claim('order'));
    await world.clock.until(() => world.claims().order === 'Bound on n1');
    const ms = world.clock.now() - start;
    await world.settle();
    stop();
    expect(world.events('odd')).toContainEqual(
      expect.objectContaining({
        reason: 'WriteRefused',
        count: 1,
        message: expect.stringContaining(message),
      }),
    );
    return ms;
  }

  test.each([
    'etcdserver: request is too large',
    'rpc error: code = ResourceExhausted desc = trying to send message larger than max (2200000 vs. 2097152)',
    'Internal error occurred: failed calling webhook "policy.example.com"',
  ])('gives its GPUs back at once if that says "%s"', async (message) => {
    expect(await boundAfter(message)).toBeLessThan(1000);
  });

  test('otherwise keeps them while a write could land, and no longer', async () => {
    const ms = await boundAfter('something went wrong');
    expect([ms > 65_000, ms < 3 * MINUTE]).toEqual([true, true]);
  });
});

test('a doubt outlasts an outage of the API server, so the write follows its end promptly', async () => {
  const world = await given(settings({ staleAfter: 60 * MINUTE }), node('n1', 1));
  const stop = world.api.always({ kind: GPU_CLAIMS }, 'timeout');
  world.put(claim('order'));
  await world.clock.advance(10 * MINUTE);
  stop();
  await world.clock.until(() => world.claims().order === 'Bound on n1', 6000);
  expect(world.warnings('order')).toEqual([]);
});

test("thirty old orders that cannot be written do not keep a neighbour's order waiting", async () => {
  const world = await given(Array.from({ length: 30 }, (_, index) => claim(`old-${index}`, 8).of('other')));
  world.api.latency = () => 10;
  const stop = world.api.always({ kind: GPU_CLAIMS, namespace: 'tenant-other', isWrite: true }, denied);
  world.put(node('n1', 8), claim('order'));
  await world.clock.until(() => world.claims().order === 'Bound on n1', 1000);
  stop();
  await world.pass(MINUTE);
});

describe('backs off, and says so once,', () => {
  const waiting = () => [node('n1', 1), claim('a').on('n1')];
  test.each([
    {
      when: 'a gated pod cannot be read',
      things: () => [atTheGate, ...waiting()],
      request: { kind: PODS, verb: 'get' },
      act: (world) => world.put(pod('it').with('a')),
      isDone: (world) => world.nodeOf('it'),
    },
    {
      when: 'a nudge is refused',
      things: () => [...waiting(), rawPod('it')],
      request: { kind: PODS, verb: 'patch' },
      act: (world) => world.drop(claim('a')),
      isDone: (world) => world.nodeOf('it'),
    },
    {
      when: 'the scale-down annotation is invalid',
      things: () => [settings({ guardScaleDown: true }), node('it', 1)],
      request: { kind: NODES, verb: 'patch' },
      fault: new ApiError(422, 'Invalid', 'denied by a policy'),
      act: (world) => world.put(claim('a')),
      isDone: (world) => world.find(NODES, 'it').metadata.annotations?.['gpu.cozystack.io/scale-down-guard'],
    },
    {
      when: 'a class cannot be written',
      things: () => [],
      request: { kind: GPU_CLASSES, verb: 'patch' },
      act: (world) => world.put(gpuClass('it')),
      isDone: (world) => world.find(GPU_CLASSES, 'it').status,
    },
    {
      when: 'a deleted claim cannot be let go',
      things: () => [node('n1', 1), claim('it').on('n1')],
      request: { kind: GPU_CLAIMS, verb: 'patch' },
      act: (world) => world.drop(claim('it')),
      isDone: (world) => !world.find(GPU_CLAIMS, 'it'),
    },
  ])('when $when', async ({ things, request, fault = denied, act, isDone }) => {
    const world = await given(...things());
    const before = sent(world, request);
    const stop = world.api.always(request, fault);
    act(world);
    await world.clock.advance(10 * MINUTE);
    const warnings = world.cluster.leader.runtime.logged.filter(({ level }) => level === 'warn');
    expect([world.warnings('it'), warnings.length, isDone(world) || false]).toEqual([
      ['WriteRefused'],
      1,
      false,
    ]);
    expect(sent(world, request) - before).toBeLessThan(25);
    stop();
    await world.clock.until(() => isDone(world), MINUTE + 11_000);
  });
});

describe('the nets', () => {
  test('a listener that throws keeps nothing from the others, and leaks no reservation', async () => {
    const world = await given(down, node('n1', 1));
    const { ledger } = world.boot().core;
    await world.clock.until(() => world.core.ready());
    let left = 1;
    ledger.subscribe((event) => {
      if (event.of === 'account' && left-- > 0) throw new Error('broken');
    });
    await world.apply(claim('order'));
    world.expectLoggedError(/met a bug/);
    expect([world.claims().order, ledger.reservations.size]).toEqual(['Bound on n1', 0]);
  });

  test('the recount ends a reservation that nobody owns', async () => {
    const world = await given(node('n1', 1), claim('lost', 1).of('other').adopting('pod/none'));
    const { ledger, audit } = world.core;
    ledger.reserve({
      node: 'n1',
      claims: ['tenant-other/lost'],
      pod: undefined,
      cause: 'order',
      assumed: false,
    });
    await world.apply(claim('order'));
    expect(world.claims().order).toBe('Pending');
    await world.pass(4 * MINUTE);
    expect([world.claims().order, audit.totalDrift]).toEqual(['Bound on n1', 1]);
    world.boot();
  });

  test('the resync does, and counts, what a lost event did not bring up', async () => {
    const world = await given(node('n1', 1), claim('a').on('n1'), claim('order'));
    const lost = jest.spyOn(SchedulingQueue.prototype, 'roomGrew').mockImplementation(() => undefined);
    await world.remove(claim('a'));
    lost.mockRestore();
    expect([world.claims().order, world.core.ledger.accounts.totalFree(resourceOf('l40s'))]).toEqual([
      'Pending',
      1,
    ]);
    await world.pass(6 * MINUTE);
    world.expectLoggedError(/resync/);
    expect([world.claims().order, world.core.audit.missedEvents]).toEqual(['Bound on n1', 1]);
  });
});

describe('a refusal that passes costs nothing', () => {
  const timeout = new ApiError(500, 'InternalError', 'failed calling webhook "p": context deadline exceeded');

  test("the oldest order keeps its place after a webhook's time-out", async () => {
    const world = await given(node('n1', 1), claim('x').on('n1'), claim('old'), claim('young').of('other'));
    world.api.once(placing('old', 'n1'), timeout);
    await world.remove(claim('x'));
    expect(world.claims().old).toBe('Bound on n1');
  });

  test('a hold that must move is not Lost on the way', async () => {
    const world = await given(node('n1', 1), claim('a').on('n1'), node('n2', 1));
    for (let times = 0; times < 3; times++) world.api.once(placing('a', 'n2'), denied);
    await world.remove(node('n1', 1));
    expect([world.phasesOf('a'), world.claims().a]).toEqual([['Bound'], 'Bound on n2']);
  });

  test('an order that has stood aside is ahead of younger ones again once that is long past', async () => {
    const world = await given(node('n1', 1), claim('x').on('n1'), claim('old'), claim('mid'), claim('young'));
    const stop = world.api.always(placing('old', 'n1'), denied);
    world.drop(claim('x'));
    await world.clock.until(() => world.claims().mid === 'Bound on n1');
    stop();
    await world.pass(3 * MINUTE);
    await world.remove(claim('mid'));
    expect(world.claims().old).toBe('Bound on n1');
  });
});

test('a write that was decided before a watch went stale is not sent unchecked', async () => {
  const world = await given(node('n1', 1), claim('a').on('n1'));
  const stop = world.api.always(losing('a'), 'throttle');
  world.drop(node('n1', 1));
  await world.clock.advance(1000);
  const heals = ['watch', 'list'].map((verb) => world.api.always({ kind: VMIS, verb }, 'error'));
  world.api.breakWatches(VMIS);
  await world.clock.until(() => !world.core.deciding());
  world.put(node('n1', 1));
  stop();
  await world.clock.advance(20_000);
  for (const heal of heals) heal();
  await world.pass(MINUTE);
  expect(world.phasesOf('a')).toEqual(['Bound']);
  world.expectLoggedError(/watch/);
});

test('a denial with the status 409 is a refusal like any other', async () => {
  const world = await given(node('n1', 1));
  const denial = new ApiError(409, 'Conflict', 'admission webhook "p" denied the request');
  const stop = world.api.always({ kind: GPU_CLAIMS, name: 'odd', isWrite: true }, denial);
  world.put(claim('odd').of('other'), claim('order'));
  await world.clock.advance(1000);
  expect([world.claims().order, world.warnings('odd')[0]]).toEqual(['Bound on n1', 'WriteRefused']);
  stop();
  await world.pass(MINUTE);
});

test('a nudge that keeps failing is reported once', async () => {
  const world = await given(node('n1', 1), claim('a').on('n1'), rawPod('p'));
  const stop = world.api.always({ kind: PODS, verb: 'patch' }, 'error');
  world.drop(claim('a'));
  await world.clock.advance(2 * MINUTE);
  expect(world.warnings('p')).toContain('WriteRefused');
  stop();
  await world.pass(MINUTE);
});
