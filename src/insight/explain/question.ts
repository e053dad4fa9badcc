import type { Shape } from '../../../policy/plan/domains.js';
import { durationOf } from '../../api/duration.js';
import { isDnsLabel, isDnsSubdomain, isLabelKey } from '../../api/names.js';
import { messageOf } from '../../runtime/runtime.js';
import { readTime } from '../../usage/billing/period.js';
import { type Question, QuestionError } from './explanation.js';
import { readSelector } from './selector.js';

export const PARAMETERS = [
  'object',
  'namespace',
  'class',
  'count',
  'for',
  'at',
  'replicas',
  'topologyKey',
  'selector',
] as const;

/** A question as the command line and the query string both give it. */
export type Asked = Partial<Record<(typeof PARAMETERS)[number], string | undefined>>;

const KINDS = [
  ['vm', /^(vm|virtualmachine)s?$/],
  ['vmi', /^(vmi|virtualmachineinstance)s?$/],
  ['pod', /^(po|pods?)$/],
  ['job', /^jobs?$/],
  ['claim', /^(gpu)?claims?$/],
  ['group', /^((gpu)?claim)?groups?$/],
  ['node', /^(no|nodes?)$/],
] as const;

export const MOST_UNITS = 2 ** 31 - 1;

/** As in a group's spec. */
export const MOST_REPLICAS = 256;

/** As in a claim's spec. */
const MOST_HOURS = 999_999;

const bad = (message: string): QuestionError => new QuestionError(400, message);

function readDuration(text: string): number {
  const ms = durationOf(text);
  const quoted = `for ${JSON.stringify(text.slice(0, 60))}`;
  if (ms === undefined)
    throw bad(
      `${quoted} is not a duration; write whole hours, minutes or seconds, such as 90m, or 336h for two weeks`,
    );
  if (ms === 0 || ms > MOST_HOURS * 3_600_000) throw bad(`${quoted} must be from 1s to ${MOST_HOURS}h`);
  return ms;
}

function readStart(text: string): number {
  try {
    return readTime('at', text, 'UTC');
  } catch (error) {
    throw bad(messageOf(error));
  }
}

function readShape({ replicas, topologyKey }: Asked): Shape | undefined {
  if (replicas === undefined) {
    if (topologyKey !== undefined) throw bad('a topology key is for a group; give its replicas too');
    return undefined;
  }
  if (!/^[1-9]\d*$/.test(replicas) || Number(replicas) > MOST_REPLICAS)
    throw bad(`the replicas must be a whole number from 1 to ${MOST_REPLICAS}`);
  if (topologyKey !== undefined && !isLabelKey(topologyKey))
    throw bad(
      `the topology key ${JSON.stringify(topologyKey.slice(0, 60))} is not a label's key, such as example.com/rack, with no value`,
    );
  return { replicas: Number(replicas), topologyKey };
}

function readOrder(namespace: string, asked: Asked): Question {
  const { class: className, count = '1', for: length, at } = asked;
  if (className === undefined) throw bad('name an object, such as vm/NAME, or a class to order');
  if (!isDnsLabel(className)) throw bad("the class is not a GPUClass's name");
  if (!/^[1-9]\d*$/.test(count) || Number(count) > MOST_UNITS)
    throw bad(`the count must be a whole number from 1 to ${MOST_UNITS}`);
  const dates = {
    ...(length !== undefined && { duration: readDuration(length) }),
    ...(at !== undefined && { startsAt: readStart(at) }),
  };
  return { kind: 'order', namespace, className, count: Number(count), dates, shape: readShape(asked) };
}

function readNodes(selector: string | undefined): Question {
  if (selector === undefined) throw bad('name one node, as node/NAME, or give a selector, such as -l pool=a');
  return { kind: 'node', selector, requirements: readSelector(selector) };
}

export function readQuestion(asked: Asked): Question {
  const {
    object,
    namespace = 'default',
    class: className,
    count,
    for: length,
    at,
    replicas,
    topologyKey,
  } = asked;
  if (!isDnsLabel(namespace)) throw bad("the namespace is not a namespace's name");
  const isNodes = /^(no|nodes?)$/i.test(object ?? '');
  if (asked.selector !== undefined && !isNodes)
    throw bad('a selector is only for nodes, with no name: explain nodes -l SELECTOR');
  if (object === undefined) return readOrder(namespace, asked);
  if ((className ?? count ?? length ?? at ?? replicas ?? topologyKey) !== undefined)
    throw bad('ask about an object or about an order, not both');
  return isNodes ? readNodes(asked.selector) : readObject(namespace, object);
}

function readObject(namespace: string, object: string): Question {
  // kubectl -o name writes the group too.
  const [, spelled = '', name] = /^([a-z]+)[a-z.]*\/(.*)$/i.exec(object) ?? [];
  const [kind] = KINDS.find(([, pattern]) => pattern.test(spelled.toLowerCase())) ?? [];
  if (!kind || !isDnsSubdomain(name))
    throw bad(
      'the object must be vm/NAME, vmi/NAME, pod/NAME, job/NAME, claim/NAME, group/NAME or node/NAME',
    );
  return kind === 'node' ? { kind, name } : { kind, namespace, name };
}
