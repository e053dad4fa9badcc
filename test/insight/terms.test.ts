// Dates and edits in explain, the report and the metrics. The clock starts at 2030-01-01T00:00:00Z.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { ANNOTATION } from '../../src/api/keys.js';
import { GPU_CLAIMS, NAMESPACES } from '../../src/api/kinds.js';
import { createMetrics } from '../../src/insight/metrics/metrics.js';
import { MOST_STEPS } from '../../src/insight/rows/timeline.js';
import { survey } from '../../src/insight/survey.js';
import { drainText, explanationText } from '../../src/insight/text/explanation.js';
import { plain } from '../../src/insight/text/layout.js';
import { statusText } from '../../src/insight/text/status.js';
import { timestamp } from '../../src/runtime/clock.js';
import { packagePath } from '../../src/runtime/package.js';
import { claim, gpuClass, node, pod, resourceOf, vm } from '../../src/sandbox/builders.js';
import { show } from '../page/show.js';
import { booked, held, january } from './fleet.js';
import { given } from './given.js';

const L40S = resourceOf('l40s');
const bookable = (more = {}) => gpuClass('l40s', { booking: { maxAdvance: '720h' }, ...more });
const fleet = (...objects) => given([bookable(), ...objects]);
const afterTurnaround = (day) => january(day, '00:05');

async function edit({ world }, name, spec) {
  world.server.patch(GPU_CLAIMS, `default/${name}`, { spec });
  await world.settle();
}

describe('an order with dates', () => {
  const busy = () => [node('n1', 8), claim('a', 8, { endsAt: january(10) }), booked('b', 4, 'n1', 25, 27)];
  const order = ({ ask }, count, dates) => ask(undefined, { class: 'l40s', count: String(count), ...dates });

  test.each([
    [8, { for: '336h' }, afterTurnaround(10)],
    // It must also have stopped before the booking starts.
    [8, { for: '359h50m' }, afterTurnaround(10)],
    [8, { for: '359h50m1s' }, afterTurnaround(27)],
    [8, { for: '48h', at: '2030-01-24' }, afterTurnaround(27)],
    [8, {}, afterTurnaround(27)],
    [4, {}, afterTurnaround(10)],
  ])('of %i with %j can start at %s, and not a second sooner', async (count, dates, start) => {
    const cluster = await fleet(...busy());
    expect(order(cluster, count, dates)).toMatchObject({ reason: 'Capacity', earliestStart: start });
    expect(order(cluster, count, { ...dates, at: start })).toMatchObject({ verdict: 'Fits', from: start });
    expect(order(cluster, count, { ...dates, at: timestamp(Date.parse(start) - 1000) }).verdict).toBe(
      'Waits',
    );
  });

  test('the example in docs/terms.md is what explain prints', async () => {
    const answer = order(await fleet(...busy()), 8, { for: '336h', at: january(7, '09:00') });
    const [opening] = explanationText(answer, plain).split('\n\n');
    expect(readFileSync(packagePath('docs', 'terms.md'), 'utf8')).toContain(opening);
  });

  test('fits before a booking if it ends in time; otherwise the booking is named', async () => {
    const cluster = await fleet(node('n1', 8), booked('b', 8, 'n1', 5));
    expect(order(cluster, 8, { for: '48h' })).toMatchObject({ verdict: 'Fits', nodeName: 'n1' });
    expect(order(cluster, 8, { for: '96h' })).toMatchObject({
      message: expect.stringContaining('no later start would fit'),
      advice: [`Free 8 GPUs on n1. Bookings there: default/b (8 from ${january(5)}).`, expect.any(String)],
    });
  });

  test.each([
    [{ maxAdvance: '48h' }, 'takes no bookings so far ahead'],
    [{}, 'takes no bookings'],
  ])('is offered no start that a class with %j refuses', async (booking, why) => {
    const answer = order(await given([bookable({ booking }), ...busy()]), 8, { for: '1h' });
    expect(answer.message).toMatch(new RegExp(`room from ${afterTurnaround(10)}, but .*${why}`));
    expect(answer).not.toHaveProperty('earliestStart');
  });

  test("is told that its namespace's access cuts it short", async () => {
    const annotations = { [ANNOTATION.accessUntil]: january(3) };
    const first = (server) => server.patch(NAMESPACES, 'default', { metadata: { annotations } });
    expect(order(await given([node('n1', 8)], { first }), 1, { for: '336h' })).toMatchObject({
      until: january(3),
      message: "It fits on n1. It would end with its namespace's access to GPUs.",
    });
  });

  test('is answered on the route, where a mistake is a 400', async () => {
    const { url, close } = await show((await fleet(...busy())).core);
    const get = async (query) => {
      const response = await fetch(`${url}/explain?class=l40s&count=8&${query}`);
      return [response.status, await response.json()];
    };
    const answers = [await get('for=48h&at=2030-01-24T02:00:00%2B02:00'), await get('for=2w')];
    close();
    expect(answers).toMatchObject([
      [200, { from: january(24), until: january(26), earliestStart: afterTurnaround(27) }],
      [400, { Error: expect.stringContaining('for "2w" is not a duration') }],
    ]);
  });
});

describe('a claim', () => {
  test('that is Booked says so, and its VM waits for the start', async () => {
    const { ask } = await fleet(
      node('n1', 2),
      booked('a', 2, 'n1', 5, 7),
      vm('v', { gpus: 2, claims: ['a'] }),
    );
    expect(ask('claim/a')).toMatchObject({
      verdict: 'Booked',
      message: `It has booked 2 l40s on n1 from ${january(5)} until ${january(7)}.`,
    });
    expect(ask('vm/v')).toMatchObject({ reason: 'NotStarted', message: expect.stringContaining(january(5)) });
  });

  test('that is Booked says when a pod has taken its room', async () => {
    const around = pod('around', { gpus: 1, spec: { nodeName: 'n1' } });
    const { ask } = await fleet(node('n1', 2), booked('a', 2, 'n1', 5), around);
    expect(ask('claim/a')).toMatchObject({
      reason: 'Capacity',
      message: expect.stringContaining('could not start'),
    });
  });

  test('that cannot be booked gives the earliest start, and so does its VM', async () => {
    const { ask, core } = await fleet(
      ...[node('n1', 2), booked('first', 2, 'n1', 4, 6), booked('last', 2, 'n1', 9)],
      ...[claim('a', 2, { startsAt: january(5), endsAt: january(7) }), vm('v', { gpus: 2, claims: ['a'] })],
    );
    for (const object of ['claim/a', 'vm/v'])
      expect(ask(object)).toMatchObject({ reason: 'Capacity', earliestStart: afterTurnaround(6) });
    const waits = survey(core).waiting.map(({ object, reason }) => `${object} ${reason}`);
    expect(waits.sort()).toEqual(['claim/a Capacity', 'vmi/v NotStarted']);
  });

  test('says when it ends, and then that it has', async () => {
    const end = january(1, '00:10');
    const { ask, world, core } = await fleet(
      node('n1', 2),
      claim('a', 2, { endsAt: end }),
      vm('v', { gpus: 2, claims: ['a'] }),
    );
    expect([ask('claim/a').message, ask('vm/v').message]).toEqual([
      `It holds 2 l40s on n1 until ${end} for vmi/v.`,
      `It runs on n1. GPUClaim a ends at ${end}.`,
    ]);
    await world.clock.advance(700_000);
    expect(ask('claim/a')).toMatchObject({
      verdict: 'Unconcerned',
      message: expect.stringContaining('has ended'),
    });
    expect(ask('vm/v').reason).toBe('Expired');
    expect(survey(core).claims).toMatchObject([{ phase: 'Expired', until: end }]);
  });

  test('in use that cannot grow is judged on its own node, and told where it would fit when idle', async () => {
    const cluster = await fleet(
      node('n1', 3),
      node('n2', 8),
      held('a', 2, 'n1'),
      vm('v', { gpus: 2, claims: ['a'] }),
    );
    await edit(cluster, 'a', { count: 4 });
    const answer = cluster.ask('claim/a');
    expect(answer).toMatchObject({
      reason: 'Capacity',
      message: expect.stringMatching(/^It holds 2 l40s on n1, and keeps that. It asks for 4\. /),
      nodes: [{ reason: 'TooSmall', nodes: ['n1'] }],
    });
    expect(answer.advice[0]).toBe('Stop its consumer: once it is idle, it fits on n2.');
    expect(explanationText(answer, plain)).toMatch(/COUNT .* ASKED\na +l40s +2 .* 4\n/);
    expect(cluster.ask('vm/v').verdict).toBe('Placed');
  });

  test('in use says why it does not shrink', async () => {
    const cluster = await fleet(node('n1', 2), claim('a', 2), vm('v', { gpus: 2, claims: ['a'] }));
    await edit(cluster, 'a', { count: 1 });
    expect(cluster.ask('claim/a')).toMatchObject({ verdict: 'Waits', reason: 'ClaimInUse' });
  });

  test('whose extension collides is told with which booking', async () => {
    const cluster = await fleet(
      node('n1', 2),
      claim('a', 2, { endsAt: january(3) }),
      booked('b', 2, 'n1', 5),
    );
    await edit(cluster, 'a', { endsAt: january(6) });
    expect(cluster.ask('claim/a')).toMatchObject({
      reason: 'Capacity',
      message: expect.stringContaining(
        `until ${january(3)}, and keeps that. It asks for an end at ${january(6)}.`,
      ),
      advice: expect.arrayContaining([expect.stringContaining('Bookings there: default/b')]),
    });
  });

  test('waits if the leader may not evict, though whoever asks cannot know that', async () => {
    const { ask, world } = await fleet(node('n1', 2));
    world.leader.core.setMayEvict(false);
    world.seed(claim('a', 1, { duration: '1h' }));
    await world.settle();
    expect(ask('claim/a')).toMatchObject({
      reason: 'TermNotAllowed',
      message: expect.stringContaining('evictions'),
    });
  });
});

test('a drain moves bookings, and two share a room only if their terms do not overlap', async () => {
  const { ask } = await fleet(
    ...[node('n1', 8), node('n2', 4)],
    ...[booked('a', 4, 'n1', 3, 5), booked('b', 4, 'n1', 6, 8), booked('c', 4, 'n1', 7, 9)],
  );
  const answer = ask('node/n1');
  expect(answer.rows).toMatchObject([
    { object: 'claim/a', fate: 'move', to: 'n2', bookedFrom: january(3) },
    { object: 'claim/b', fate: 'move', to: 'n2' },
    { object: 'claim/c', fate: 'lose', why: expect.stringContaining('Pending again') },
  ]);
  expect(drainText(answer, plain)).toContain('would lose 1 booking.');
});

describe('the report', () => {
  const objects = () => [
    ...[node('n1', 8), node('n2', 4, { cordoned: true }), held('a', 2, 'n1', { endsAt: january(3) })],
    ...[booked('b', 5, 'n1', 5, 7), claim('old', 1, { endsAt: '2029-01-01T00:00:00Z' })],
  ];

  test("has booked units as a part of a node's free ones, and as a state of its class", async () => {
    const report = survey((await fleet(...objects())).core);
    expect(report.nodes[0]).toMatchObject({
      resources: {
        [L40S]: { allocatable: 8, held: 2, raw: 0, reserved: 0, free: 6, booked: 3, borrowed: 0 },
      },
      orderable: { [L40S]: 3 },
    });
    const units = {
      inUse: 0,
      idle: 2,
      raw: 0,
      reserved: 0,
      booked: 3,
      free: 3,
      unavailable: 4,
      overbooked: 0,
    };
    expect(report.classes[0].units).toEqual(units);
    expect(report.classes[0].timeline).toEqual([
      { taken: 2, booked: 0, free: 6 },
      { from: afterTurnaround(3), taken: 0, booked: 0, free: 8 },
      { from: january(5), taken: 0, booked: 5, free: 3 },
      { from: afterTurnaround(7), taken: 0, booked: 0, free: 8 },
    ]);
    expect(statusText(report, false, plain).replace(/ +/g, ' ').split('\n')).toEqual(
      expect.arrayContaining([
        'NODE RESOURCE GPUS IN-USE IDLE RAW RESERVED BOOKED FREE STATUS',
        `n1 ${L40S} 8 0 2 0 0 3 3 Ready`,
        expect.stringMatching(`^default b l40s 5 Booked n1 <none> \\w+ ${january(5)} ${january(7)}$`),
        expect.stringMatching('^default old l40s 1 Expired '),
        'TENANT IN-USE IDLE RAW LOST PENDING BOOKED BUDGETS',
        'default 0 2 0 0 0 5 <none>',
      ]),
    );
  });

  test('and the metrics count the new phases and what is booked', async () => {
    const text = await createMetrics((await fleet(...objects())).core).scrape();
    expect(text.match(/(?<=^gpu_ledger_).*(booked_units|"[Bb]ooked"|phase="Expired").*/gm)).toEqual([
      'units{class="l40s",state="booked"} 3',
      'booked_units{class="l40s"} 5',
      'claims{phase="Booked"} 1',
      'claims{phase="Expired"} 1',
      'groups{phase="Booked"} 0',
      'groups{phase="Expired"} 0',
    ]);
  });

  test('joins the steps of a long timeline, and keeps the fewest free', async () => {
    const hour = (index) => timestamp(Date.parse(january(2)) + index * 3_600_000);
    const many = Array.from({ length: 150 }, (_, index) => {
      const dates = { startsAt: hour(2 * index), endsAt: hour(2 * index + 1) };
      return claim(`c${index}`, index === 77 ? 8 : 1, dates);
    });
    const { timeline } = survey((await fleet(node('n1', 8), ...many)).core).classes[0];
    expect(timeline.length).toBeLessThanOrEqual(MOST_STEPS);
    const during = timeline.findLast(({ from = '' }) => from <= hour(154));
    expect(during).toMatchObject({ booked: 8, free: 0 });
  });
});
