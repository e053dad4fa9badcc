import { expect, test } from '@jest/globals';
import {
  during,
  firstTimeWith,
  FOR_EVER,
  gainDuring,
  overlaps,
  THIS_INSTANT,
} from '../../../policy/model/calendar.js';
import { timestamp } from '../../../src/runtime/clock.js';
import { bookableClass, claim, MINUTE, node } from '../../cases/things.js';
import { Dice } from '../../support/random.js';
import { given, L40S, names, NOW } from '../given.js';

const ends = (until, units = 1) => ({ uid: 'a', from: undefined, until, units });
const booked = (from, until, units = 1) => ({ uid: 'b', from, until, units });

test.each([
  ['a term that ends frees nothing now', [ends(5)], FOR_EVER, 0],
  ['but does from its end on', [ends(5)], { from: 5, until: 9 }, 1],
  ['a booking takes from whatever lasts into it', [booked(5, 9)], { from: undefined, until: 6 }, -1],
  ['and nothing from what ends as it starts', [booked(5, 9)], { from: undefined, until: 5 }, 0],
  ['one behind a term takes nothing more', [ends(5), booked(5, 9)], FOR_EVER, 0],
  ['bookings in a row take their units once', [booked(1, 5), booked(5, 9)], FOR_EVER, -1],
  ['no booking counts at this instant', [booked(-9, 9)], THIS_INSTANT, 0],
])('%s', (_, entries, span, gain) => {
  expect(gainDuring(entries, span)).toBe(gain);
});

test('spans that only touch do not overlap', () => {
  expect([overlaps(ends(5), booked(5, 9)), overlaps(ends(6), booked(5, 9))]).toEqual([false, true]);
});

const HORIZON = 40;
const minutes = (from, until) =>
  Array.from({ length: Math.min(until, 2 * HORIZON) - from }, (_, i) => from + i);

/** Holds and bookings on three nodes of 4, with times in minutes; and what is free at each minute, counted one by one. */
function drawFleet(seed) {
  const dice = new Dice(seed);
  const terms = Array.from({ length: dice.between(0, 12) }, () => {
    const from = dice.pick([0, dice.between(1, 20)]);
    const until = dice.chance(0.2) ? Infinity : from + dice.between(1, 15);
    return { on: dice.pick(['n1', 'n2', 'n3']), from, until, count: dice.between(1, 2) };
  });
  const claims = terms.map(({ on, from, until, count }, index) =>
    claim(`c${index}`, count)
      .on(on)
      .term(from * MINUTE, until === Infinity ? undefined : until * MINUTE, count),
  );
  const nodes = ['n1', 'n2', 'n3'].map((name) => node(name, 4));
  const freeAt = (name, minute) =>
    terms
      .filter(({ on, from, until }) => on === name && from <= minute && minute < until + 1)
      .reduce((free, { count }) => free - count, 4);
  const freeDuring = (name, from, until) =>
    Math.min(...minutes(from, until).map((minute) => freeAt(name, minute)));
  return { dice, world: given(bookableClass({ turnaround: '1m' }), nodes, claims), freeDuring };
}

test('the ledger and its calendar agree with a count of every minute', () => {
  for (let seed = 1; seed <= 300; seed++) {
    const { dice, world, freeDuring } = drawFleet(seed);
    const from = dice.pick([0, dice.between(1, 25)]);
    const until = dice.pick([Infinity, from + dice.between(1, 15)]);
    const span = { from: from > 0 ? NOW + from * MINUTE : undefined, until: NOW + until * MINUTE };
    const seen = during(world.cluster, () => span);
    const all = ['n1', 'n2', 'n3'];
    const free = (name) => freeDuring(name, from, until);
    expect([seed, all.map((name) => seen.node(name).free(L40S))]).toEqual([seed, all.map(free)]);
    expect([seed, all.map((name) => world.node(name).free(L40S))]).toEqual([
      seed,
      all.map((name) => freeDuring(name, 0, Infinity)),
    ]);
    const withRoom = all.filter((name) => free(name) >= 2).sort((a, b) => free(a) - free(b));
    expect([seed, names(seen.withRoom(L40S, 2))]).toEqual([seed, withRoom]);
    expect([seed, [...world.ledger.recount()].filter(Boolean)]).toEqual([seed, []]);
  }
});

test('the first time with room is the first that a search of every minute finds', () => {
  for (let seed = 1; seed <= 300; seed++) {
    const { dice, world, freeDuring } = drawFleet(seed);
    const [count, earliest, length] = [
      dice.between(1, 4),
      dice.between(0, 10),
      dice.pick([1, 4, 9, Infinity]),
    ];
    const info = world.node('n1');
    const needed = count - info.free(L40S) - info.booked(L40S);
    const found = firstTimeWith(
      world.cluster.calendar('n1', L40S),
      needed,
      NOW + earliest * MINUTE,
      length * MINUTE,
    );
    const first = minutes(earliest, HORIZON).find(
      (start) => freeDuring('n1', start, start + length) >= count,
    );
    expect([seed, found < Infinity && timestamp(found)]).toEqual([
      seed,
      first !== undefined && timestamp(NOW + first * MINUTE),
    ]);
  }
});
