// Fleets to look at. They are made of objects, so every figure about them comes from the real ledger.
import { ANNOTATION, API_VERSION, FINALIZER, LABEL, quotaKey } from '../../src/api/keys.js';
import * as b from '../../src/sandbox/builders.js';
import { seededRandom } from '../support/random.js';

export function held(name, count, nodeName, options = {}) {
  const meta = { finalizers: [FINALIZER.claim], ...options };
  return { ...b.claim(name, count, meta), status: { phase: 'Bound', nodeName } };
}

/** A day of the month in which the virtual clock starts. */
export const january = (day, time = '00:00') => `2030-01-${String(day).padStart(2, '0')}T${time}:00Z`;

/** Booked from one day of January, until another or with no end. */
export function booked(name, count, nodeName, firstDay, endDay = undefined, options = {}) {
  const [from, until] = [january(firstDay), endDay && january(endDay)];
  const allocation = { count, from, ...(until && { until }) };
  const claim = held(name, count, nodeName, { startsAt: from, endsAt: until, ...options });
  return { ...claim, status: { phase: 'Booked', nodeName, allocation } };
}

export function cards(name, health) {
  const devices = health.map((healthy, slot) => ({
    pciAddress: `0000:${41 + slot}:00.0`,
    function: 'whole',
    model: 'AD102GL [L40S]',
    resourceName: b.resourceOf('l40s'),
    healthy,
  }));
  return { apiVersion: API_VERSION, kind: 'GPUNode', metadata: { name }, status: { devices } };
}

export const TENANTS = ['tenant-acme', 'tenant-borealis', 'tenant-cobalt', 'tenant-delta'];
const JOBS = ['train', 'infer', 'render', 'notebook', 'finetune', 'batch'];

/** `size` nodes of eight GPUs, about two thirds given out, with a few faults and waits. */
export function busyFleet(size, prefix = 'gpu') {
  const random = seededRandom(7);
  const pick = (items) => items[Math.floor(random() * items.length)];
  const objects = [
    b.gpuClass('l40s', { displayName: 'NVIDIA L40S, 48 GB' }),
    b.gpuClass('h100', { displayName: 'NVIDIA H100 SXM, 80 GB', onCordon: 'Stay' }),
    ...TENANTS.map((name) => b.namespace(name)),
  ];
  let serial = 0;
  for (let index = 0; index < size; index++) {
    const nodeName = `${prefix}-${String(index + 1).padStart(String(size).length, '0')}`;
    const className = index % 8 < 5 ? 'l40s' : 'h100';
    const gpus = (count) => ({ [b.resourceOf(className)]: count });
    const maintenance = index === 11 ? { [ANNOTATION.maintenanceUntil]: '2999-01-01T00:00:00Z' } : {};
    objects.push(b.node(nodeName, gpus(8), { cordoned: index === 6, annotations: maintenance }));
    if (index === 2) objects.push(cards(nodeName, [true, true, true, false, true, true, true, true]));
    for (let left = pick([2, 6, 11].includes(index) ? [6] : [8, 8, 8, 7, 6, 4, 2]); left > 0;) {
      const count = Math.min(left, pick([1, 2, 2, 4, 4, 8]));
      const [name, namespace, use] = [`${pick(JOBS)}-${++serial}`, pick(TENANTS), random()];
      const running = { namespace, gpus: gpus(count), spec: { nodeName } };
      left -= count;
      if (use < 0.15) objects.push(b.pod(name, running));
      else if (use < 0.45) objects.push(held(name, count, nodeName, { namespace, className }));
      else objects.push(...inUse(held(name, count, nodeName, { namespace, className }), running));
    }
  }
  return [
    ...objects,
    b.quota('tenant-acme', { [quotaKey('total')]: String(3 * size) }),
    b.quota('tenant-borealis', { [quotaKey('total')]: String(2 * size) }),
    b.quota('tenant-cobalt', { [quotaKey('h100')]: '4' }),
  ];
}

function inUse(claim, options) {
  const { name, namespace } = claim.metadata;
  const pod = b.pod(name, { ...options, claims: [name] });
  const uid = (pod.metadata.uid = `${namespace}-${name}`);
  const status = { ...claim.status, phase: 'Attached', attachedTo: { pod: name, uid, podUID: uid } };
  return [{ ...claim, status }, pod];
}

/** Orders to make once a busy fleet runs: two are served, and the others wait. */
export const NEWCOMERS = [
  b.claim('pretrain', 8, { namespace: 'tenant-cobalt', className: 'h100' }),
  b.claim('studio', 2, { namespace: 'tenant-delta' }),
  b.vm('studio', { namespace: 'tenant-delta', gpus: 2, claims: ['studio'] }),
  b.vm('desktop', { namespace: 'tenant-acme', gpus: 1, claims: ['desk'] }),
];

/** Bookings to make on a busy fleet, with the class that takes them and two nodes that have room. */
export const BOOKINGS = [
  b.gpuClass('b200', { displayName: 'NVIDIA B200, 180 GB', booking: { maxAdvance: '2160h' } }),
  ...['gpu-b1', 'gpu-b2'].map((name) => b.node(name, { [b.resourceOf('b200')]: 8 })),
  ...[
    ['trial', 4, 3, undefined, 6],
    ['sweep', 4, 3, undefined, 12],
    ['distil', 4, 2, 4, 9],
    ['foundation', 8, 3, 13, 27],
    ['evaluate', 2, 2, 16, 22],
  ].map(([name, count, tenant, start, end]) => {
    const dates = { startsAt: start && january(start), endsAt: january(end) };
    return b.claim(name, count, { namespace: TENANTS[tenant], className: 'b200', ...dates });
  }),
];

/** A class that lends, with a hold that is idle and a pod that borrows. */
export const LOANS = [
  b.gpuClass('l4', { displayName: 'NVIDIA L4, 24 GB', lending: {} }),
  b.namespace('tenant-batch', { [LABEL.mayBorrow]: 'true' }),
  b.node('gpu-l1', { [b.resourceOf('l4')]: 8 }),
  b.claim('weekend', 4, { namespace: 'tenant-borealis', className: 'l4' }),
  b.pod('sweep', {
    namespace: 'tenant-batch',
    gpus: { [b.resourceOf('l4')]: 3 },
    annotations: { [ANNOTATION.borrow]: 'true' },
  }),
];

const inRack = { className: 'a100', topologyKey: 'example.com/rack' };

/** Two racks of a class that earmarks: one group is granted, and another waits for a pod to end. */
export const GROUPS = [
  b.gpuClass('a100', { displayName: 'NVIDIA A100, 80 GB', reserveAfter: '1m' }),
  ...['r1a', 'r1b', 'r2a', 'r2b'].map((name) =>
    b.node(
      `gpu-${name}`,
      { [b.resourceOf('a100')]: 8 },
      { labels: { [inRack.topologyKey]: name.slice(0, 2) } },
    ),
  ),
  b.pod('embed', {
    namespace: 'tenant-acme',
    gpus: { [b.resourceOf('a100')]: 2 },
    spec: { nodeName: 'gpu-r2a' },
  }),
  b.group('llm', 2, 8, { namespace: 'tenant-delta', ...inRack }),
  b.group('vision', 2, 8, { namespace: 'tenant-cobalt', ...inRack }),
];
