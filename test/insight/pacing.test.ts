import { expect, jest, test } from '@jest/globals';
import fc from 'fast-check';
import { explaining } from '../../src/insight/explain/explain.js';
import { Pacer } from '../../src/insight/pacer.js';
import { SharedAnswers } from '../../src/insight/shared-answers.js';
import { finish, jsonChunks, sorted, step } from '../../src/insight/steps.js';
import { survey, surveying } from '../../src/insight/survey.js';
import { claim } from '../../src/sandbox/builders.js';
import { show } from '../page/show.js';
import { VirtualClock } from '../support/clock.js';
import { seededRandom } from '../support/random.js';
import { busyFleet, NEWCOMERS } from './fleet.js';
import { given } from './given.js';

/** A pacer on a clock that work moves on. `began` has the time at which each step began. */
function paced() {
  const clock = new VirtualClock();
  let worked = 0;
  const monotonic = () => clock.monotonic() + worked;
  const began: number[] = [];
  function* work(steps: number, ms = 1) {
    for (let done = 0; done < steps; done++) {
      began.push(monotonic());
      worked += ms;
      yield;
    }
    return monotonic();
  }
  const pacer = new Pacer({ now: monotonic, monotonic, after: (ms, run) => clock.after(ms, run) });
  return { clock, pacer, run: pacer.lane(), work, began };
}

test('all jobs together get slices of 2 ms, and a quarter of the time', async () => {
  const { clock, run, work, began } = paced();
  for (let job = 0; job < 3; job++) void run(work(2));
  await clock.advance(100);
  expect(began).toEqual([0, 1, 8, 9, 16, 17]);
});

test('a short job passes a long one, and one that throws fails alone', async () => {
  const { clock, run, work } = paced();
  const broken = expect(run(step(() => JSON.parse('{')))).rejects.toThrow('JSON');
  const jobs = Promise.all([run(work(100)), run(work(2))]);
  await clock.advance(1000);
  const [long, short] = await jobs;
  expect(short).toBeLessThan(long / 10);
  await broken;
});

test('a lane of long steps does not starve one of short steps, and an idle lane saves nothing up', async () => {
  const { clock, pacer, run, work } = paced();
  const other = pacer.lane();
  const long = run(work(100, 20));
  await clock.advance(3000);
  const short = other(work(200));
  await clock.advance(5000);
  // The long lane has had 1,000 ms and its rests. Then each lane has about 200 ms, and rests for thrice that.
  expect(Math.abs((await short) - (4000 + 1600))).toBeLessThan(200);
  expect(await long).toBe(4 * 2200);
});

test('a process that was frozen in a slice does not rest for long afterwards', async () => {
  const { clock, run, work, began } = paced();
  void run(work(2, 60_000));
  await clock.advance(1000);
  expect(began).toHaveLength(2);
});

test('callers share an answer that has not been begun, and never one that has', async () => {
  const answers = new SharedAnswers<number>();
  let [made, begin, end] = [0, () => undefined, () => undefined];
  const begun = new Promise((resolve) => (begin = resolve));
  const first = answers.to('a', () => new Promise((resolve) => ((end = () => resolve(++made)), begin())));
  await begun;
  const later = ['a', 'b', 'a'].map((question) => answers.to(question, async () => ++made));
  end();
  expect(await Promise.all([first, ...later])).toEqual([1, 2, 3, 2]);
});

test('only so many different questions wait', () => {
  const answers = new SharedAnswers();
  const ask = (question) => answers.to(question, () => new Promise(() => undefined));
  for (let question = 0; question < 64; question++) void ask(question);
  expect(() => ask(64)).toThrow(expect.objectContaining({ status: 429 }));
  expect(ask(63)).toBe(ask(63));
});

test('sorting and writing JSON in steps give what they give at once', () => {
  const random = seededRandom(1);
  const rows = Array.from({ length: 5003 }, (_, index) => ({
    index,
    key: Math.floor(random() * 50),
    text: 'é',
  }));
  const byKey = (a, b) => a.key - b.key;
  expect(finish(sorted(rows, byKey))).toEqual(rows.toSorted(byKey));
  fc.assert(
    fc.property(fc.dictionary(fc.string(), fc.option(fc.jsonValue(), { nil: undefined })), (fields) => {
      const object = { ...fields, rows };
      expect(Buffer.concat(finish(jsonChunks(object))).toString()).toBe(JSON.stringify(object));
    }),
    { seed: 1, numRuns: 30 },
  );
});

test('a report and an explanation survive the deletion of everything, at whichever step', async () => {
  const { core } = await given([...busyFleet(12), ...NEWCOMERS, claim('large', 9)]);
  const { ledger } = core;
  const kinds = ['claims', 'pods', 'nodes', 'classes'] as const;
  const all = kinds.flatMap((kind) => [...ledger.objects[kind].values()].map((view) => ({ kind, view })));
  const order = { kind: 'order', namespace: 'default', className: 'l40s', count: 8 } as const;
  const waiting = { kind: 'claim', namespace: 'default', name: 'large' } as const;
  const computations = [
    () => surveying(core, {}),
    ...[order, waiting].map((asked) => () => explaining(core.cluster, asked)),
  ];
  for (const begin of computations) {
    const { length } = [...begin()];
    expect(length).toBeGreaterThan(0);
    for (let before = 1; before <= length; before++) {
      const steps = begin();
      for (let taken = 0; taken < before; taken++) steps.next();
      for (const { kind, view } of all) ledger.put(kind, view.key ?? view.name, undefined);
      expect(Object.keys(finish(steps))).toContain('nodes');
      for (const { kind, view } of all.toReversed()) ledger.put(kind, view.key ?? view.name, view);
    }
  }
});

test('twenty callers at once get the whole report, for the price of a few', async () => {
  const { core } = await given([
    ...busyFleet(12),
    ...Array.from({ length: 400 }, (_, index) => claim(`w${index}`, 9)),
  ]);
  const expected = JSON.stringify(survey(core));
  const surveys = jest.spyOn(core.journal, 'recent');
  const { url, close } = await show(core);
  const texts = await Promise.all(
    Array.from({ length: 20 }, async () => (await fetch(`${url}/ledger`)).text()),
  );
  close();
  expect(texts.filter((text) => text === expected)).toHaveLength(20);
  expect(surveys.mock.calls.length).toBeLessThan(20);
});
