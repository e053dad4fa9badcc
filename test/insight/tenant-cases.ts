// A tenant that waits for each reason, among neighbours whose every name is marked.
import { ANNOTATION, FINALIZER, quotaKey } from '../../src/api/keys.js';
import { GPU_CLASSES, NAMESPACES } from '../../src/api/kinds.js';
import * as b from '../../src/sandbox/builders.js';
import { booked, held } from './fleet.js';
import { rawOn, reserving } from './racks.js';

export const OWN = 'tenant-acme';
export const OTHER = 'tenant-secret';
/** A neighbour's names, the parent tenant's, and the figure in their budgets. */
export const MARK = /secret|tenant-root|7717/i;

const [own, other] = [{ namespace: OWN }, { namespace: OTHER }];
const claim = (count = 1, options = {}) => b.claim('a', count, { ...own, ...options });
const vm = (claims, gpus = 1, options = {}) => b.vm('v', { ...own, claims, gpus, ...options });
const pod = (options) => b.pod('p', { ...own, gpus: 1, ...options });
const l40s = (spec) => b.gpuClass('l40s', spec);
const parent = (quotas) => b.tenant('tenant-root', 'tenant-root', quotas);
const stuck = { finalizers: ['example.com/x'] };

/** They leave two GPUs of n1 free. */
export const neighbours = () => [
  ...[b.namespace(OWN), b.namespace(OTHER), b.quota(OTHER, { [quotaKey('total')]: '7717' }, 'secret-quota')],
  ...[b.node('n1', 4), b.node('secret-node', 1, { taints: [{ key: 'secret-taint', effect: 'NoSchedule' }] })],
  ...[held('secret-idle', 1, 'n1', other), rawOn('secret-raw', 1, 'n1', OTHER)],
  b.claim('secret-order', 1, { ...other, className: 'secret-class' }),
  b.group('secret-group', 2, 1, { ...other, className: 'secret-class' }),
];

/** By reason: what waits, what there is beside the neighbours, and options. */
export const CASES = {
  Capacity: ['claim/a', [claim(3)]],
  Budget: ['claim/a', [parent({ [quotaKey('total')]: '1' }), claim()]],
  RawKey: ['claim/a', [parent({ [b.resourceOf('l40s')]: '7717' }), claim()]],
  BudgetsUnavailable: ['claim/a', [parent({ [quotaKey('total')]: 'secret' }), claim()]],
  NotEntitled: ['claim/a', [l40s({ mode: 'vgpu', profile: '4Q' }), claim()]],
  ClassNotFound: ['claim/a', [claim(1, { className: 'h100' })]],
  ClassDeleted: [
    'claim/a',
    [{ ...l40s({}), metadata: { name: 'l40s', finalizers: [FINALIZER.class, 'example.com/x'] } }, claim()],
    { first: (server) => server.delete(GPU_CLASSES, 'l40s') },
  ],
  ResourceNotManaged: ['claim/a', [claim()], { settings: { managedResources: [] } }],
  MaxCount: ['claim/a', [l40s({ maxCount: 1 }), claim(2)]],
  Cordoned: [
    'vm/v',
    [
      l40s({ onCordon: 'Stay' }),
      b.node('n2', 2, { cordoned: true }),
      held('a', 1, 'n2', own),
      vm(['a', b.template()], 2),
    ],
  ],
  ClaimMissing: ['vm/v', [vm(['a'])]],
  ClaimInUse: ['pod/p', [claim(), vm(['a']), pod({ claims: ['a'] })]],
  NameTaken: ['vm/v', [b.claim('v-gpu-0', 1, own), vm([b.template()])]],
  NodeRejected: [
    'claim/a',
    [
      {
        ...claim(),
        status: {
          phase: 'Pending',
          rejectedNodes: [{ nodeName: 'n1', reason: 'secret', until: '2999-01-01T00:00:00Z' }],
        },
      },
    ],
  ],
  NodeAffinity: ['vm/v', [vm([b.template()], 1, { spec: { nodeSelector: { zone: 'far' } } })]],
  NamespaceDeleted: [
    'claim/a',
    [claim()],
    {
      first: (server) => (server.patch(NAMESPACES, OWN, { metadata: stuck }), server.delete(NAMESPACES, OWN)),
    },
  ],
  NotAdoptable: ['claim/a', [claim(1, { annotations: { [ANNOTATION.adopt]: 'pod/gone' } })]],
  InvalidClaims: ['pod/p', [pod({ annotations: { [ANNOTATION.claims]: 'a' } })]],
  WriteRefused: ['claim/a', [claim()], { refusing: ({ body }) => body?.status?.nodeName }],
  HostResources: [
    'claim/a',
    [
      l40s({ perUnit: { cpu: '8' } }),
      b.pod('secret-hog', { ...other, cpu: '125', spec: { nodeName: 'n1' } }),
      claim(),
    ],
  ],
  Scheduler: [
    'pod/p',
    [
      l40s({ nodeSelector: { pool: 'a' }, tolerations: [{ key: 'secret-taint', operator: 'Exists' }] }),
      b.node('n2', 2, { labels: { pool: 'a' }, taints: [{ key: 'secret-taint', effect: 'NoSchedule' }] }),
      ...[claim(), pod({ claims: ['a'] })],
    ],
  ],
  TermNotAllowed: ['claim/a', [claim(1, { startsAt: '2031-01-01T00:00:00Z' })]],
  NotStarted: ['vm/v', [booked('a', 1, 'n1', 5, undefined, own), vm(['a'])]],
  Expired: ['vm/v', [claim(1, { endsAt: '2029-01-01T00:00:00Z' }), vm(['a'])]],
  Earmarked: ['claim/a', [reserving(), b.claim('secret-big', 3, other)], { later: [claim()] }],
  Group: ['claim/g-0', [b.group('g', 2, 2, own)]],
  Reclaiming: [
    'vm/v',
    [
      ...[l40s({ lending: {} }), held('a', 2, 'n1', own), vm(['a'], 2)],
      b.pod('secret-borrower', {
        ...other,
        ...stuck,
        gpus: 3,
        annotations: { [ANNOTATION.borrow]: 'true' },
        spec: { nodeName: 'n1' },
      }),
    ],
  ],
};
