import { expect, test } from '@jest/globals';
import {
  allocationFor,
  askedTerm,
  ofTheFirstTerm,
  resizedShare,
  termRefusal,
  warningTime,
} from '../../../policy/claim/terms.js';
import { memberOf } from '../../../policy/model/request.js';
import { ANNOTATION } from '../../../src/api/keys.js';
import { timestamp } from '../../../src/runtime/clock.js';
import { ACME, bookableClass, claim, gpuClass, HOUR, MINUTE, namespace } from '../../cases/things.js';
import { given, NOW, settings } from '../given.js';

const trial = (ms) => namespace('acme').annotated({ [ANNOTATION.accessUntil]: timestamp(NOW + ms) });
const hours = (time) => (time === undefined ? time : (time - NOW) / HOUR);
const a = () => claim('a');

test.each([
  ['no dates', [a()], [undefined, undefined]],
  ['a start that has passed', [a().startingIn(-HOUR).lasting('2h')], [0, 2]],
  ['a start and a duration', [a().startingIn(HOUR).lasting('1h30m')], [1, 2.5]],
  ['a start alone', [a().startingIn(HOUR)], [1, undefined]],
  ['an end', [a().endingIn(HOUR)], [0, 1]],
  ['an end beyond its access', [a().endingIn(9 * HOUR), trial(HOUR)], [0, 1]],
  ['a duration that is added to a hold', [a().on('n1').lasting('3h')], [-1, 2]],
  ['a template claim', [a().madeFor('v').lasting('9h'), bookableClass({ maxDuration: '2h' })], [0, 2]],
  [
    'one that held before',
    [a().on('n1').madeFor('v'), bookableClass({ maxDuration: '2h' })],
    [undefined, undefined],
  ],
])('the term of %s', (_, things, expected) => {
  const world = given(things);
  const { from, until } = askedTerm(world.cluster, ACME, memberOf(world.claim('a')));
  expect([hours(from), hours(until)]).toEqual(expected);
});

const mayNotEvict = { mayEvict: () => false };

test.each([
  ['no dates', [a()], undefined],
  ['a booking of a class that takes none', [a().startingIn(HOUR)], /takes no bookings/],
  ['one too far ahead', [a().startingIn(2 * HOUR), bookableClass({ maxAdvance: '1h' })], /so far ahead/],
  ['one at the limit', [a().startingIn(HOUR), bookableClass({ maxAdvance: '1h' })], undefined],
  ['no end where one is needed', [a(), bookableClass({ maxDuration: '1h' })], /needs an endsAt/],
  ['too long a term', [a().lasting('61m'), bookableClass({ maxDuration: '1h' })], /so long/],
  ['a start after its access', [a().startingIn(2 * HOUR), bookableClass(), trial(HOUR)], /start after/],
  ['access that has ended', [a(), trial(-HOUR)], /has passed/],
  ['an end that we could not enforce', [a().lasting('1h'), mayNotEvict], /evictions/],
  [
    'the same while we only observe',
    [a().lasting('1h'), mayNotEvict, settings({ mode: 'observe' })],
    undefined,
  ],
])('the refusal of %s', (_, things, message) => {
  const { cluster, claim, gpuClass } = given(things);
  const allocation = allocationFor(cluster, ACME, memberOf(claim('a')));
  expect(termRefusal(cluster, gpuClass(), allocation, undefined)?.message).toEqual(
    message && expect.stringMatching(message),
  );
});

test.each([
  [1, 1000],
  [2, 2000],
  [3, 6000],
])('a hold of 2 with a CPU each, whose class now gives 4, has at %d units %d thousandths', (count, cpu) => {
  const world = given(
    gpuClass('l40s', { perUnit: { cpu: '4' } }),
    claim('a', 2).on('n1').granted({ cpu: '2' }, 2),
  );
  expect(resizedShare(world.cluster, world.claim('a'), count)).toEqual({ cpu });
});

test('the warning comes an hour before the end, or a tenth of a shorter term', () => {
  expect([warningTime(0, 100 * HOUR), warningTime(0, 100 * MINUTE)]).toEqual([99 * HOUR, 90 * MINUTE]);
});

const now = { phase: 'Bound', asked: {} };
const expired = { phase: 'Expired', asked: {} };
const booked = (from) => ({ phase: 'Booked', from, asked: {} });
const ordered = (startsAt) => ({ phase: 'Pending', asked: { startsAt } });

test.each([
  ['all whose term runs', [now, ordered(undefined), ordered(5)], [0, 1, 2]],
  ['none that has expired or is yet to start, beside those', [expired, now, booked(20), ordered(20)], [1]],
  ['the next to start, between two terms', [expired, booked(30), booked(20), ordered(20)], [2, 3]],
  ['an expired one, if there is no other', [expired], [0]],
])('of the claims that are kept for a VM, it starts with %s', (_, claims, wanted) => {
  expect(ofTheFirstTerm({ now: () => 10 }, claims)).toEqual(wanted.map((index) => claims[index]));
});
