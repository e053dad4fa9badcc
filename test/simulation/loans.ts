// Borrowers, and those who let them in or keep them out.
import { ANNOTATION, LABEL } from '../../src/api/keys.js';
import { GPU_CLAIM_GROUPS, GPU_CLAIMS, GPU_CLASSES, NAMESPACES, PODS, VMS } from '../../src/api/kinds.js';
import type { Kind } from '../../src/kube/objects.js';
import * as build from '../../src/sandbox/builders.js';
import { isMember } from '../checker/accounts.js';
import { keyOf } from '../checker/history.js';
import { mayBorrow } from '../checker/loans.js';
import type { Json } from '../support/api/json.js';
import type { Action } from './fleet.js';

const NAMES = ['b0', 'b1', 'b2', 'b3', 'b4'];
const annotations = { [ANNOTATION.borrow]: 'true' };

/** A VM comes back whenever it is evicted. */
const borrow: Action = ({ world: { server }, dice, fleet }) => {
  const namespace = dice.pick(fleet.namespaces);
  const kind: Kind = dice.pick([PODS, VMS]);
  const name = dice.pick(NAMES.filter((each) => !server.find(kind, { namespace, name: each })));
  if (!name || !fleet.lending) return undefined;
  const gpus = { [build.resourceOf(dice.pick(fleet.classes))]: dice.pick([1, 1, 1, 2]) };
  const cpu = fleet.cpu === 'plenty' ? undefined : dice.pick(['1', '2', '3']);
  const priority = dice.pick([0, 0, 1000]);
  const object: Json =
    kind === PODS
      ? build.pod(name, { namespace, gpus, cpu, annotations, spec: { priority } })
      : build.vm(name, { namespace, gpus, cpu });
  if (kind === VMS) object.spec.template.metadata = { ...object.spec.template.metadata, annotations };
  server.create(kind, object);
  return `create borrower ${kind.kind} ${namespace}/${name}: ${JSON.stringify({ gpus, cpu, priority })}`;
};

const keepEmpty: Action = ({ world: { server }, dice, fleet }) => {
  const kind: Kind = dice.pick([GPU_CLAIMS, GPU_CLAIMS, GPU_CLAIM_GROUPS]);
  const object: Json = dice.pick(server.list(kind).filter((one) => !isMember(one)));
  if (!object || !fleet.lending) return undefined;
  const lend = object.spec.lend === false;
  server.patch(kind, keyOf(object), { spec: { lend } });
  return `set lend of ${keyOf(object)} to ${lend}`;
};

const label: Action = ({ world: { server }, dice, fleet }) => {
  const namespace = server.find(NAMESPACES, dice.pick(fleet.namespaces));
  if (!namespace || !fleet.lending) return undefined;
  const value = mayBorrow(namespace) ? null : 'true';
  server.patch(NAMESPACES, keyOf(namespace), { metadata: { labels: { [LABEL.mayBorrow]: value } } });
  return `may-borrow of ${keyOf(namespace)} is ${value}`;
};

const turnOffOrOn: Action = ({ world: { server }, fleet }) => {
  if (!fleet.lending) return undefined;
  const lending = server.get(GPU_CLASSES, 'l40s').spec.lending ? null : fleet.lending;
  server.patch(GPU_CLASSES, 'l40s', { spec: { lending } });
  return `turn lending ${lending ? 'on' : 'off'}`;
};

export const LOAN_ACTIONS: readonly (readonly [number, Action])[] = [
  [36, borrow],
  [4, keepEmpty],
  [1, label],
  [1, turnOffOrOn],
];
