import { describe, expect, test } from '@jest/globals';
import { NODES, PODS } from '../../../src/api/kinds.js';
import { ApiServer } from '../api/server.js';
import { VirtualClock } from '../clock.js';
import { Scheduler } from './scheduler.js';

const GPU = 'example.com/gpu';

function given(verbs?) {
  const clock = new VirtualClock();
  const server = new ApiServer(clock);
  const status = { allocatable: { [GPU]: '1' }, conditions: [{ type: 'Ready', status: 'True' }] };
  server.create(NODES, { metadata: { name: 'n1' }, status });
  const extender = {
    filter: (_, nodes) => ({ passed: nodes, refused: new Map() }),
    preempt: (_, victims) => victims,
    bind: async (request) => server.bind(PODS, request, { target: { name: request.node } }),
    ...verbs,
  };
  const scheduler = new Scheduler(server, { extender: verbs && (() => extender) });
  const add = (name, spec = {}) => {
    const containers = [{ name: 'main', resources: { limits: { [GPU]: '1' } } }];
    server.create(PODS, { metadata: { namespace: 'ns', name }, spec: { containers, ...spec } });
  };
  return { clock, server, scheduler, extender, add, pod: (name) => server.get(PODS, `ns/${name}`) };
}

describe('the model of kube-scheduler', () => {
  test('binds what fits, and the rest when room appears', async () => {
    const { clock, server, add, pod } = given();
    ['a', 'b'].forEach((name) => add(name));
    await clock.advance(100);
    expect(pod('a').spec.nodeName).toBe('n1');
    expect(pod('b').status.conditions[0].message).toBe(`0/1 nodes are available: 1 Insufficient ${GPU}.`);
    server.delete(PODS, 'ns/a', { gracePeriodSeconds: 0 });
    await clock.advance(1000);
    expect(pod('b').spec.nodeName).toBe('n1');
  });

  test('tries a refused pod again only when it is nudged', async () => {
    const filter = () => ({ passed: [], refused: new Map([['n1', 'held']]) });
    const { clock, server, scheduler, add } = given({ filter });
    add('a');
    await clock.advance(600_000);
    expect(scheduler.attempts).toHaveLength(1);
    server.patch(PODS, 'ns/a', { metadata: { annotations: { nudge: '1' } } });
    await clock.advance();
    expect(scheduler.attempts).toHaveLength(2);
  });

  test('backs off after an error, up to 10 s', async () => {
    const { clock, scheduler, add } = given({ filter: () => ({ error: 'not ready' }) });
    add('a');
    await clock.advance(35_000);
    const { attempts } = scheduler;
    expect(attempts.slice(1).map(({ at }, i) => (at - attempts[i].at) / 1000)).toEqual([1, 2, 4, 8, 10, 10]);
  });

  test.each([
    ['evicts and nominates where the extender agrees', {}, 'n1'],
    ['evicts nothing where it does not', { preempt: () => new Map() }, undefined],
  ])('%s', async (_, verbs, nominated) => {
    const { clock, add, pod } = given(verbs);
    add('low', { nodeName: 'n1' });
    add('high', { priority: 10 });
    await clock.advance(100);
    expect(pod('high').status.nominatedNodeName).toBe(nominated);
    expect('deletionTimestamp' in pod('low').metadata).toBe(nominated !== undefined);
  });
});
