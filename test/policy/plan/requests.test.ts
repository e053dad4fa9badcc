import { expect, test } from '@jest/globals';
import {
  consumerRequest,
  idleRequest,
  orderRequest,
  podRequest,
  rawRequest,
} from '../../../policy/plan/requests.js';
import { ANNOTATION } from '../../../src/api/keys.js';
import { VMIS } from '../../../src/api/kinds.js';
import { ownedBy } from '../../../src/sandbox/stand-ins/launcher.js';
import { launcher, pod, rawPod, template, vm, vmi } from '../../cases/consumers.js';
import { ACME, claim, givenUid, node } from '../../cases/things.js';
import { deleting, finished, given, listingNoPod, migrationTarget } from '../given.js';

const a = claim('a').on('n1');
const v = () => vmi('v').with('a');
const ownedByUnseenVmi = {
  metadata: { ownerReferences: ownedBy(VMIS, { metadata: { name: 'v', uid: 'new' } }) },
};

const asks = (members, attach, unseen?) => ({
  is: 'request',
  request: {
    members: members.map((name) => ({ name })),
    pod: { name: 'p' },
    feasible: ['n1'],
    ...(attach && { attach }),
  },
  unseen: unseen && expect.stringContaining(unseen),
});
const refused = (text) => ({ is: 'refused', message: expect.stringContaining(text) });
const [toPod, toVmi] = [
  { kind: 'pod', name: 'p' },
  { kind: 'vmi', name: 'v', podUid: givenUid('Pod', 'p') },
];

test.each([
  ['asks for no GPU of ours', [pod('p').asking(1, 'a100')], { is: 'unaccounted' }],
  ['is raw', [rawPod('p')], asks([])],
  ['names a claim', [pod('p').with('a')], asks(['a'], toPod)],
  ['names a claim that we have not seen', [pod('p').with('b')], asks([], toPod, 'b does not exist')],
  ['has a template', [pod('p').with(template())], asks(['p-gpu-0'], toPod, 'has yet to be made')],
  ["names a VM's claim", [vm('v').with('a'), pod('p').with('a')], refused('kept for VirtualMachine v')],
  [
    'has a malformed annotation',
    [pod('p').annotated({ [ANNOTATION.claims]: '{' })],
    refused(ANNOTATION.claims),
  ],
  ['is being deleted', [pod('p').with('a').set(deleting)], refused('pod/p has ended')],
  ['is a launcher', [v(), launcher('p', 'v')], asks(['a'], toVmi)],
  [
    'is the launcher of a VMI that has ended',
    [v().set(finished), launcher('p', 'v')],
    refused('vmi/v has ended'),
  ],
  [
    'is not listed by its VMI',
    [v().set(listingNoPod), launcher('p', 'v')],
    asks(['a'], toVmi, 'status.activePods'),
  ],
  [
    "is its VMI's second pod",
    [v(), launcher('first', 'v'), launcher('p', 'v')],
    asks(['a'], toVmi, 'one pod at a time'),
  ],
  [
    'comes before its VMI',
    [pod('p').with('a').set(ownedByUnseenVmi)],
    asks(['a'], toVmi, 'v does not exist'),
  ],
  [
    'is raw, and comes before its VMI',
    [rawPod('p').set(ownedByUnseenVmi)],
    asks([], undefined, 'v does not exist'),
  ],
  [
    'names a claim that its VMI does not',
    [vmi('v').asking(1), launcher('p', 'v').annotated({ [ANNOTATION.claims]: '[{"claim":"a"}]' })],
    asks([]),
  ],
  ["is a migration's target, and so raw", [v(), launcher('p', 'v').set(migrationTarget)], asks([])],
])('a pod that %s', (_, things, expected) => {
  const world = given(a, things);
  const answer = podRequest(world.cluster, world.pod('p'), ['n1']);
  expect(answer).toMatchObject(expected);
  expect(answer.request?.constraints).toBeUndefined();
});

test.each([
  ['open', node('n1', 1), undefined, true],
  ['cordoned', node('n1', 1).cordoned(), undefined, false],
  ['not ready', node('n1', 1).notReadyFor(0), () => false, false],
  ['cordoned, but offered by kube-scheduler', node('n1', 1).cordoned(), () => true, true],
])('whether a raw pod counts on a node that is %s', (_, thing, wasOffered, verdict) => {
  const world = given(thing, rawPod('p'));
  expect(rawRequest(world.pod('p'), wasOffered).feasible(world.node('n1'))).toBe(verdict);
});

test.each([
  ['a VMI goes by its own rules until it has a pod', [v()], 'v', undefined],
  ["then by its pod's", [v(), launcher('p', 'v')], 'p', undefined],
  ['it carries the key of its VM', [vm('v').with('a'), v()], 'v', `${ACME}/v`],
])('%s', (_, things, constrainedBy, key) => {
  const world = given(a, things);
  const request = consumerRequest(
    world.cluster,
    world.consumer('v'),
    [],
    world.cluster.objects.pods.get(`${ACME}/p`),
  );
  expect(request).toMatchObject({ cause: 'start', constraints: { name: constrainedBy }, vm: key });
});

test("an idle set goes by its VM's rules, and an order may have room made", () => {
  const world = given(a, vm('v').with('a').selecting({ rack: 'r1' }));
  const set = { claims: [world.claim('a')], vm: world.cluster.objects.vms.get(`${ACME}/v`) };
  expect(idleRequest(ACME, set, 'health')).toMatchObject({
    idle: true,
    constraints: { rules: { selector: { rack: 'r1' } } },
    vm: `${ACME}/v`,
  });
  expect(orderRequest(ACME, 'h100', 2)).toMatchObject({
    members: [{ className: 'h100', count: 2 }],
    makeRoom: {},
  });
});
