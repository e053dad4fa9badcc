import { expect, test } from '@jest/globals';
import { knowsItsOwner, lastRunOf, ownerConstraints } from '../../../policy/claim/last-run.js';
import { launcher, pod, vm, vmi } from '../../cases/consumers.js';
import { ACME, claim, givenUid, labelIs } from '../../cases/things.js';
import { attachedTo, given } from '../given.js';

const a = () => claim('a').on('n1').granted();
const v = () => vm('v').with('a');
const vmIn = (world) => world.cluster.objects.vms.get(`${ACME}/v`);
const digestOf = (thing) => vmIn(given(thing)).template;
const manyTerms = Array.from({ length: 100 }, (_, index) => labelIs('rack', `r${index}`));
const ofLauncher = [vmi('v').with('a'), launcher('p', 'v')];

test.each([
  [
    'a plain pod',
    'pod/p',
    [pod('p').selecting({ rack: 'r1' }).mounting('d').needing({ cpu: '2' })],
    {
      consumer: 'pod/p',
      rules: { selector: { rack: 'r1' } },
      volumes: ['d'],
      requests: { cpu: 2000 },
      incomplete: false,
    },
  ],
  ['a VMI', 'vmi/v', ofLauncher, { consumer: 'vmi/v', template: undefined }],
  ['a VM', 'vmi/v', [v(), ...ofLauncher], { consumer: 'vm/v', template: digestOf(v()) }],
  [
    'a pod with enormous terms',
    'pod/p',
    [
      pod('p')
        .requiring(...manyTerms)
        .mounting('d')
        .needing({ cpu: '2' }),
    ],
    { rules: { required: [] }, volumes: [], requests: { cpu: 2000 }, incomplete: true },
  ],
])('the run of %s', (_, consumer, things, run) => {
  const world = given(
    a().set(attachedTo(consumer, 'p')),
    things.map((thing) => thing.with?.('a') ?? thing),
  );
  expect(lastRunOf(world.cluster, ACME, world.claim('a').attachedTo)).toMatchObject(run);
});

test('a pod that we do not know has no run', () => {
  const attachment = { kind: 'pod', name: 'p', podUid: givenUid('Pod', 'p') };
  expect(lastRunOf(given().cluster, ACME, attachment)).toBeUndefined();
});

test.each([
  ['no VM names it', [a()], true],
  ['its VM has never run', [a(), v()], false],
  ['its VM has run', [a().lastRunBy('vm/v'), v()], true],
  ['only another VM has', [a().lastRunBy('vm/other'), v()], false],
  ['it is of the last release', [claim('a').on('n1'), v()], true],
  ['it was, and has its allocation now', [a().set({ status: { lastRun: {} } }), v()], true],
  ['its last rules were too large', [a().lastRunBy('pod/p', { incomplete: true })], false],
])('whether we know where an owner can run when %s', (_, things, verdict) => {
  const world = given(things);
  expect(knowsItsOwner(world.claim('a'), vmIn(world))).toBe(verdict);
});

const [ADDED, ZONE] = [labelIs('cpu-model', 'new'), labelIs('zone', 'a')];
const original = () => v().selecting({ rack: 'r1' }).mounting('root');
const run = {
  nodeSelector: { rack: 'r1', cpumanager: 'true' },
  nodeSelectorTerms: [ADDED],
  volumes: ['root', 'state'],
  requests: { memory: '2Gi' },
  template: digestOf(original()),
};
const AS_IT_RAN = { selector: run.nodeSelector, required: [[ADDED]], volumes: run.volumes, memory: 2 ** 31 };

test.each([
  ['there is no VM', [], {}],
  ['the template is as it was', [original()], {}],
  [
    'it changes a label',
    [original().selecting({ rack: 'r2' })],
    { selector: { rack: 'r2', cpumanager: 'true' } },
  ],
  ['it drops a label', [v().mounting('root')], { selector: { cpumanager: 'true' } }],
  [
    'it contradicts a label that KubeVirt added',
    [original().selecting({ cpumanager: 'false' })],
    { selector: { rack: 'r1', cpumanager: 'false' } },
  ],
  ['it changes its affinity', [original().requiring(ZONE)], { required: [[ZONE]] }],
  ['it changes its volumes', [original().mounting('new')], { volumes: ['new'] }],
  ['it changes its size', [original().large()], { memory: 2 ** 33 }],
])('what limits the next pod when %s', (_, things, changes) => {
  const world = given(a().lastRunBy('vm/v', run), things);
  const { rules, volumes, requests } = ownerConstraints([world.claim('a')], vmIn(world));
  expect({ ...rules, volumes, ...requests }).toEqual({ ...AS_IT_RAN, ...changes });
});

test.each([
  ['nothing has run', a()],
  ['another VM has run', a().lastRunBy('vm/other', run)],
])("only the template's rules and volumes limit it when %s", (_, thing) => {
  const world = given(thing, original());
  const { rules, volumes, requests } = ownerConstraints([world.claim('a')], vmIn(world));
  expect([rules, volumes, requests]).toEqual([{ selector: { rack: 'r1' }, required: [] }, ['root'], {}]);
});
