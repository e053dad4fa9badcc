// The Job's controller is left out: a case makes the pods that it would.
import { expect, test } from '@jest/globals';
import { explain } from '../../src/insight/explain/explain.js';
import { readQuestion } from '../../src/insight/explain/question.js';
import { readJob } from '../../src/insight/explain/read-job.js';
import { ApiError } from '../../src/kube/api.js';
import { claim, template } from '../../src/sandbox/builders.js';
import { show } from '../page/show.js';
import { given } from './given.js';
import { job, podsOf } from './jobs.js';
import { rackGroup, racks, rawOn } from './racks.js';

const PER_REPLICA = { gpus: 4, claims: [{ claimPerReplica: 'g' }] };

async function asked({ core, api }) {
  const question = readQuestion({ object: 'job.batch/j' });
  return explain(core.cluster, question, await readJob(api, question));
}

const matching = expect.stringMatching;
const [blocker, group] = [rawOn('raw', 1, 'a1'), rackGroup('g', 2)];

test.each([
  [
    'with pods that wait for a group',
    [blocker, group, job(PER_REPLICA), ...podsOf(2, PER_REPLICA)],
    {
      reason: 'Capacity',
      message: matching(
        /2 unfinished pods, 0 have a node.* GPUClaimGroup g is not granted yet. There is no room/,
      ),
      pods: [{ state: 'Group', count: 2, pods: ['j-0', 'j-1'] }],
      queuePosition: 1,
    },
  ],
  [
    'that runs',
    [group, job(PER_REPLICA), ...podsOf(2, PER_REPLICA)],
    { verdict: 'Placed', groups: [{ name: 'g', domain: 'a' }], pods: [{ state: 'Placed', count: 2 }] },
  ],
  [
    'of raw pods, some of which wait',
    [job({ gpus: 4 }), ...podsOf(4, { gpus: 4 })],
    {
      reason: 'Capacity',
      pods: [
        { state: 'Placed', count: 3 },
        { state: 'Capacity', count: 1 },
      ],
    },
  ],
  [
    'with no pods, whose group waits',
    [blocker, group, job(PER_REPLICA)],
    {
      reason: 'Capacity',
      message: matching(/^It has no pods yet.*g is not granted/),
      groups: [{ name: 'g' }],
    },
  ],
  [
    'that is suspended, whose group is granted',
    [group, job(PER_REPLICA, { suspend: true })],
    { verdict: 'Fits', message: matching(/^It is suspended/), claims: [{ name: 'g-0' }, { name: 'g-1' }] },
  ],
  [
    'that is larger than its group',
    [group, job(PER_REPLICA, { completions: 3 })],
    {
      reason: 'ClaimMissing',
      advice: [matching(/as many completions as GPUClaimGroup g has members: 2/), matching(/./)],
    },
  ],
  [
    'that is not indexed',
    [group, job(PER_REPLICA, { completionMode: 'NonIndexed' })],
    { reason: 'InvalidClaims' },
  ],
  [
    'that names a claim',
    [claim('a', 5), job({ gpus: 5, claims: ['a'] })],
    { reason: 'Capacity', claims: [{ name: 'a' }] },
  ],
  ['with a claimTemplate', [job({ gpus: 2, claims: [template(2)] })], { verdict: 'Fits' }],
  ['without GPUs', [job({})], { verdict: 'Unconcerned' }],
  [
    'that has finished',
    [job({ gpus: 1 }, {}, { conditions: [{ type: 'Complete', status: 'True' }] })],
    { verdict: 'Unconcerned', message: 'It has finished.' },
  ],
])('a Job %s', async (_what, objects, expected) => {
  expect(await asked(await given([...racks(), ...objects]))).toMatchObject(expected);
});

test('without the right to read Jobs, its pods answer', async () => {
  const fleet = await given([...racks(), job({ gpus: 1 })]);
  fleet.api.always(({ kind }) => kind.kind === 'Job', new ApiError(403, 'Forbidden', 'no'));
  await expect(asked(fleet)).rejects.toThrow('needs the permission to get jobs.batch');
  fleet.world.seed(...podsOf(2, { gpus: 1 }));
  await fleet.world.settle();
  expect(await asked(fleet)).toMatchObject({ verdict: 'Placed', pods: [{ count: 2 }] });
});

test('the route answers for a Job, a group and an order of one', async () => {
  const { core, api, world } = await given([...racks(), group, job(PER_REPLICA)]);
  const { url, close } = await show(core, api);
  const get = async (query) => {
    let response;
    const fetched = fetch(`${url}/explain?${query}`).then((answer) => (response = answer));
    // The in-memory API answers only as the virtual clock moves.
    while (!response)
      await Promise.race([fetched, world.clock.advance(1).then(() => new Promise(setImmediate))]);
    const { verdict, Error: error } = await response.json();
    return `${response.status} ${verdict ?? error}`;
  };
  try {
    expect(await get('object=job/j')).toBe('200 Fits');
    expect(await get('object=job/nope')).toBe('404 job/nope is not in namespace default');
    expect(await get('object=group/g')).toBe('200 Placed');
    expect(await get('class=l40s&count=4&replicas=2&topologyKey=example.com/rack')).toBe('200 Waits');
    expect(await get('class=l40s&replicas=300')).toMatch(/^400 the replicas must be/);
  } finally {
    close();
  }
});
