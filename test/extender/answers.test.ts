import { describe, expect, jest, test } from '@jest/globals';
import fc from 'fast-check';
import { answers, VERBS } from '../../extender/answers.js';
import { BadRequest, MAX_DEPTH, parseBody } from '../../extender/json.js';
import { BINDING, choosy, isGood, POD } from './given.js';

const SEEDED = { seed: 7, numRuns: 200 };
const answer = answers(choosy);
const onTheWire = (value) => JSON.parse(JSON.stringify(value));
const nodeObject = (name) => ({ metadata: { name }, status: { allocatable: { cpu: '8' } } });

const name = fc.oneof(
  fc.string({ minLength: 1, unit: 'grapheme' }),
  fc.nat(99).map((n) => `good-${n}`),
  fc.constantFrom('__proto__', 'constructor'),
);
const names = fc.uniqueArray(name);

describe('well-formed bodies', () => {
  test('filter accounts for every node, in the form in which it was offered', () => {
    fc.assert(
      fc.property(names, (offered) => {
        const byName = onTheWire(answer.filter({ Pod: POD, Nodes: null, NodeNames: offered }));
        const items = offered.map(nodeObject);
        const whole = onTheWire(answer.filter({ Pod: POD, Nodes: { items }, NodeNames: null }));
        expect(byName.NodeNames).toEqual(offered.filter(isGood));
        expect(whole.Nodes.items).toEqual(offered.filter(isGood).map(nodeObject));
        expect([byName.Nodes, whole.NodeNames]).toEqual([undefined, undefined]);
        for (const reply of [byName, whole])
          expect(Object.keys(reply.FailedAndUnresolvableNodes).sort()).toEqual(
            offered.filter((node) => !isGood(node)).sort(),
          );
      }),
      SEEDED,
    );
  });

  test('prioritize gives the same scores in both forms', () => {
    fc.assert(
      fc.property(names, (offered) => {
        const scores = offered.filter(isGood).map((Host) => ({ Host, Score: 10 }));
        expect(answer.prioritize({ Pod: POD, NodeNames: offered })).toEqual(scores);
        expect(answer.prioritize({ Pod: POD, Nodes: { items: offered.map(nodeObject) } })).toEqual(scores);
      }),
      SEEDED,
    );
  });

  test('preempt returns the kept nodes with their own victims, and never one with none', () => {
    const entry = fc.option(fc.record({ uids: fc.option(fc.array(fc.uuid())), violations: fc.nat() }));
    fc.assert(
      fc.property(fc.uniqueArray(fc.tuple(name, entry), { selector: ([node]) => node }), (offered) => {
        const wire = (entries, pod) =>
          Object.fromEntries(
            entries.map(([node, victims]) => [
              node,
              victims && { Pods: victims.uids?.map(pod) ?? null, NumPDBViolations: victims.violations },
            ]),
          );
        const meta = (UID) => ({ UID });
        const kept = offered.filter(([node, victims]) => isGood(node) && victims?.uids?.length);
        for (const form of [
          { NodeNameToVictims: null, NodeNameToMetaVictims: wire(offered, meta) },
          { NodeNameToVictims: wire(offered, (uid) => ({ metadata: { uid } })), NodeNameToMetaVictims: null },
        ])
          expect(answer.preempt({ Pod: POD, ...form })).toEqual({ NodeNameToMetaVictims: wire(kept, meta) });
      }),
      SEEDED,
    );
  });

  test('preempt hands on a node that has no victims, and returns those that were chosen instead', () => {
    const preempt = jest.fn(() => new Map([['n1', ['ours']]]));
    const NodeNameToMetaVictims = { n1: { Pods: null }, n2: { Pods: [{ UID: 'theirs' }] } };
    expect(answers({ ...choosy, preempt }).preempt({ Pod: POD, NodeNameToMetaVictims })).toEqual({
      NodeNameToMetaVictims: { n1: { Pods: [{ UID: 'ours' }], NumPDBViolations: 0 } },
    });
    expect(preempt).toHaveBeenCalledWith(POD, new Map(Object.entries({ n1: [], n2: ['theirs'] })));
  });

  test('bind hands on its four fields and returns the refusal', async () => {
    await fc.assert(
      fc.asyncProperty(name, name, name, name, async (PodName, PodNamespace, PodUID, Node) => {
        const bind = jest.fn(choosy.bind);
        const reply = await answers({ ...choosy, bind }).bind({ PodName, PodNamespace, PodUID, Node });
        expect(bind).toHaveBeenCalledWith({
          name: PodName,
          namespace: PodNamespace,
          uid: PodUID,
          node: Node,
        });
        expect(reply).toEqual({ Error: isGood(Node) ? '' : 'held' });
      }),
      SEEDED,
    );
  });

  test('a pod is handed on as it came', () => {
    const filter = jest.fn(choosy.filter);
    answers({ ...choosy, filter }).filter({ Pod: POD, NodeNames: [] });
    expect(filter.mock.calls[0][0]).toBe(POD);
  });

  test('null lists are empty', () => {
    expect(answer.filter({ Pod: POD, Nodes: null, NodeNames: null })).toMatchObject({ NodeNames: [] });
    expect(answer.filter({ Pod: POD, Nodes: { items: null } })).toMatchObject({ Nodes: { items: [] } });
  });

  test('a filter that cannot answer passes no node', () => {
    const unsynced = answers({ ...choosy, filter: () => ({ error: 'not synced' }) });
    expect(unsynced.filter({ Pod: POD, NodeNames: ['good-1'] })).toEqual({ Error: 'not synced' });
  });
});

describe('malformed bodies', () => {
  test.each([
    ['filter', [], 'the body must be an object'],
    ['filter', { NodeNames: [] }, 'Pod must be an object'],
    ['filter', { Pod: { metadata: {} }, NodeNames: [] }, 'Pod.metadata.name must be'],
    ['filter', { Pod: { ...POD, spec: { containers: 1 } }, NodeNames: [] }, 'Pod.spec.containers must be'],
    ['filter', { Pod: POD }, 'NodeNames or Nodes is required'],
    ['filter', { Pod: POD, NodeNames: 'n1' }, 'NodeNames must be a list'],
    ['prioritize', { Pod: POD, NodeNames: ['n1', 2] }, 'NodeNames[1] must be a string'],
    ['prioritize', { Pod: POD, Nodes: { items: [{}] } }, 'Nodes.items[0].metadata must be an object'],
    [
      'preempt',
      { Pod: POD, NodeNameToMetaVictims: { n1: { Pods: [{}] } } },
      'Victims["n1"].Pods[0].UID must',
    ],
    ['preempt', { Pod: POD, NodeNameToVictims: { n1: { NumPDBViolations: '1' } } }, 'NumPDBViolations must'],
    ['bind', { ...BINDING, PodUID: '' }, 'PodUID must be'],
  ])('%s names the field (%#)', async (verb, body, message) => {
    await expect(async () => answer[verb](body)).rejects.toThrow(message);
  });

  test('any value in any place of any body is answered or called a bad request', async () => {
    const whole = {
      Pod: POD,
      ...BINDING,
      Nodes: { items: [nodeObject('good-1')] },
      NodeNames: null,
      NodeNameToVictims: { 'good-1': { Pods: [POD], NumPDBViolations: 0 } },
      NodeNameToMetaVictims: null,
    };
    const paths = (value): string[][] => [
      [],
      ...Object.entries(typeof value === 'object' ? (value ?? {}) : {}).flatMap(([key, inner]) =>
        paths(inner).map((path) => [key, ...path]),
      ),
    ];
    const put = (into, [key, ...rest]: string[], value) =>
      key === undefined ? value : Object.assign(onTheWire(into), { [key]: put(into[key], rest, value) });
    await fc.assert(
      fc.asyncProperty(
        fc.constantFrom(...paths(whole)),
        fc.jsonValue({ maxDepth: 2 }),
        async (path, junk) => {
          for (const verb of VERBS) {
            const outcome = await (async () => answer[verb](put(whole, path, junk)))().catch(
              (error) => error,
            );
            expect(outcome instanceof Error).toBe(outcome instanceof BadRequest);
          }
        },
      ),
      { ...SEEDED, numRuns: 1000 },
    );
  });

  test('only nesting counts towards the depth limit, not brackets side by side or in strings', () => {
    const text = fc.string({ unit: fc.constantFrom('[', '{', ']', '}', '"', '\\', 'é') });
    fc.assert(
      fc.property(fc.integer({ min: MAX_DEPTH - 2, max: MAX_DEPTH + 2 }), text, (depth, noise) => {
        const level = `[${JSON.stringify(noise)},{},`;
        const parse = () => parseBody(Buffer.from(`${level.repeat(depth - 1)}0${']'.repeat(depth - 1)}`));
        if (depth > MAX_DEPTH) expect(parse).toThrow('nested more than 1000 levels');
        else expect(parse()[0]).toBe(noise);
      }),
      SEEDED,
    );
  });
});
