import { expect, test } from '@jest/globals';
import { consumerSet, isNamedBy, nextConsumerOf } from '../../../policy/claim/attachment.js';
import { ANNOTATION } from '../../../src/api/keys.js';
import { pod, template, vm, vmi } from '../../cases/consumers.js';
import { ACME, claim } from '../../cases/things.js';
import { attachedTo, deleting, finished, given } from '../given.js';

const a = () => claim('a').on('n1');
const [v, templated] = [vmi('v').with('a'), vmi('v').with(template(2))];
const made = (count = 2) => claim('v-gpu-0', count);
const earlier = { status: { attachedTo: { uid: 'earlier' } } };
const replica = {
  metadata: { ownerReferences: [{ kind: 'ReplicaSet', name: 'rs', uid: 'rs', controller: true }] },
};

function setOf(things) {
  const world = given(things);
  return consumerSet(world.cluster, world.consumer('v'));
}

test.each([
  ['a free claim', [a(), v], ['a']],
  ['its own claim, even as that is deleted', [a().attachedTo('v').set(deleting), v], ['a']],
  ['its own claim, which an older consumer names', [a().attachedTo('v'), vmi('old').with('a'), v], ['a']],
  ['a claim that was marked for its name', [a().markedFor('v'), v], ['a']],
  ["another VM's claim, being a VMI", [a(), vm('other').with('a'), v], ['a']],
  ['a claim that is annotated with its name', [a().onlyFor('v'), vmi('old').with('a'), v], ['a']],
  ['a claim whose older consumer has a lower priority', [a(), pod('old').with('a').urgent(-1), v], ['a']],
  ['a claim whose older consumer is blocked', [a(), vmi('old').with('a', 'missing'), v], ['a']],
  ['a claim whose older consumer has ended', [a(), vmi('old').with('a').set(finished), v], ['a']],
  ['a template claim that was made for it', [made().madeFor('v'), templated], ['v-gpu-0']],
  ['a template claim that has yet to be made', [templated], [undefined]],
])('a consumer gets %s', (_, things, claims) => {
  const { members, blocker } = setOf(things);
  expect([members.map((member) => member.claim?.name), blocker]).toEqual([claims, undefined]);
});

test.each([
  ['InvalidClaims', 'for good', ANNOTATION.claims, [vmi('v').annotated({ [ANNOTATION.claims]: '{' })]],
  ['ClaimMissing', 'for now', 'a does not exist', [a().of('other'), v]],
  ['ClaimInUse', 'for good', 'a is being deleted', [a().set(deleting), v]],
  ['ClaimInUse', 'for good', 'attached to vmi/other.', [a().attachedTo('other'), v]],
  ['ClaimInUse', 'for now', 'attached to an earlier vmi/v', [a().attachedTo('v').set(earlier), v]],
  [
    'ClaimInUse',
    'for good',
    'the Recreate strategy',
    [a().set(attachedTo('pod/old')), pod('v').with('a').set(replica)],
  ],
  [
    'ClaimInUse',
    'for good',
    'kept for VirtualMachine owner',
    [a(), vm('owner').with('a'), pod('v').with('a')],
  ],
  ['ClaimInUse', 'for good', 'goes to pod/old, which asked first', [a(), pod('old').with('a'), v]],
  ['ClaimInUse', 'for good', 'which has a higher priority', [a(), v, pod('new').with('a').urgent()]],
  ['ClaimInUse', 'for good', 'serves VirtualMachine other only', [a().onlyFor('other'), v]],
  ['ClaimInUse', 'for good', 'serves its own consumer only', [a().madeFor('other'), v]],
  ['ClaimInUse', 'for now', 'made for an earlier vmi/v', [made().madeFor('v', 'earlier'), templated]],
  ['ClaimInUse', 'for now', 'has yet to go', [made(1).madeFor('v'), templated]],
  ['NameTaken', 'for good', 'needs that name', [made(), templated]],
  ['NameTaken', 'for good', 'rename the consumer', [made().madeFor('other'), templated]],
  ['ClaimInUse', 'for good', 'is being deleted', [a().set(deleting), vmi('v').with('missing', 'a')]],
])('it is blocked with %s, %s: "%s"', (reason, lasting, text, things) => {
  expect(setOf(things).blocker).toMatchObject({
    reason,
    transient: lasting === 'for now',
    message: expect.stringContaining(text),
  });
});

test.each([
  ['a standing claim by name', a(), v, true],
  ['no template claim by name', a().madeFor('v'), v, false],
  ['the claim of its template', made().madeFor('v'), templated, true],
  ['none of another class', claim('v-gpu-0', 2, 'h100').madeFor('v'), templated, false],
  ['nothing, if it is raw', a(), vmi('v').asking(1), false],
])('a consumer names %s', (_, thing, consumer, verdict) => {
  const world = given(thing, consumer);
  const [only] = world.cluster.objects.claims.values();
  expect(isNamedBy(only, world.consumer('v'))).toBe(verdict);
});

test('the next consumer is the oldest, and changes as soon as an object does', () => {
  const { cluster, ledger } = given(a(), pod('old').with('a'), v);
  expect(nextConsumerOf(cluster, `${ACME}/a`)?.name).toBe('old');
  ledger.put('pods', `${ACME}/old`, undefined);
  expect(nextConsumerOf(cluster, `${ACME}/a`)?.name).toBe('v');
});
