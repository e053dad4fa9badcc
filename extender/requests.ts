// The requests of k8s.io/kube-scheduler/extender/v1. They are checked by hand, not by a schema, because a
// filter call can name thousands of nodes and the whole cluster waits for it.
import type { BindRequest } from '../policy/model/verbs.js';
import { BadRequest } from './json.js';

type Fields = Readonly<Record<string, unknown>>;

export interface Candidates {
  readonly pod: unknown;
  readonly names: readonly string[];
  /** The Node objects, in the order of `names`, when the scheduler is not `nodeCacheCapable`. */
  readonly nodes?: readonly unknown[];
}

export interface Victims {
  readonly uids: readonly string[];
  readonly budgetViolations: number;
}

export interface Preemption {
  readonly pod: unknown;
  readonly victims: ReadonlyMap<string, Victims>;
}

/** Go writes an absent pointer, list or map as null. */
function isAbsent(value: unknown): value is null | undefined {
  return value === null || value === undefined;
}

function object(value: unknown, field: string): Fields {
  if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value as Fields;
  throw new BadRequest(`${field} must be an object`);
}

function list(value: unknown, field: string): readonly unknown[] {
  if (isAbsent(value)) return [];
  if (Array.isArray(value)) return value;
  throw new BadRequest(`${field} must be a list`);
}

function text(value: unknown, field: string): string {
  if (typeof value === 'string' && value !== '') return value;
  throw new BadRequest(`${field} must be a non-empty string`);
}

function metadataOf(value: unknown, field: string): Fields {
  return object(object(value, field).metadata, `${field}.metadata`);
}

function requireOneOf(body: Fields, first: string, second: string): void {
  if (!(first in body || second in body)) throw new BadRequest(`${first} or ${second} is required`);
}

/** Checks the pod's outline only. What is in it is the business of whoever decides. */
function readPod(value: unknown): unknown {
  const metadata = metadataOf(value, 'Pod');
  text(metadata.name, 'Pod.metadata.name');
  for (const key of ['namespace', 'uid'])
    if (metadata[key] !== undefined) text(metadata[key], `Pod.metadata.${key}`);
  const { spec } = value as Fields;
  if (spec !== undefined) list(object(spec, 'Pod.spec').containers, 'Pod.spec.containers');
  return value;
}

function readNames(value: unknown): readonly string[] {
  const names = list(value, 'NodeNames');
  const bad = names.findIndex((name) => typeof name !== 'string');
  if (bad >= 0) throw new BadRequest(`NodeNames[${bad}] must be a string`);
  return names as readonly string[];
}

/** The body of a filter or prioritize call. */
export function readCandidates(json: unknown): Candidates {
  const body = object(json, 'the body');
  const pod = readPod(body.Pod);
  requireOneOf(body, 'NodeNames', 'Nodes');
  if (!isAbsent(body.NodeNames) || isAbsent(body.Nodes)) return { pod, names: readNames(body.NodeNames) };
  const nodes = list(object(body.Nodes, 'Nodes').items, 'Nodes.items');
  const names = nodes.map((node, index) =>
    text(metadataOf(node, `Nodes.items[${index}]`).name, `Nodes.items[${index}].metadata.name`),
  );
  return { pod, names, nodes };
}

const VICTIM_UID = {
  NodeNameToMetaVictims: (pod: unknown, field: string) => text(object(pod, field).UID, `${field}.UID`),
  NodeNameToVictims: (pod: unknown, field: string) =>
    text(metadataOf(pod, field).uid, `${field}.metadata.uid`),
};

export function readPreemption(json: unknown): Preemption {
  const body = object(json, 'the body');
  const pod = readPod(body.Pod);
  requireOneOf(body, 'NodeNameToMetaVictims', 'NodeNameToVictims');
  const form = isAbsent(body.NodeNameToMetaVictims) ? 'NodeNameToVictims' : 'NodeNameToMetaVictims';
  const victims = new Map<string, Victims>();
  for (const [node, entry] of Object.entries(object(body[form] ?? {}, form))) {
    const field = `${form}[${JSON.stringify(node)}]`;
    const { Pods: pods, NumPDBViolations: violations } = object(entry ?? {}, field);
    const uids = list(pods, `${field}.Pods`).map((victim, index) =>
      VICTIM_UID[form](victim, `${field}.Pods[${index}]`),
    );
    const budgetViolations = violations ?? 0;
    if (!Number.isSafeInteger(budgetViolations))
      throw new BadRequest(`${field}.NumPDBViolations must be an integer`);
    victims.set(node, { uids, budgetViolations: budgetViolations as number });
  }
  return { pod, victims };
}

export function readBinding(json: unknown): BindRequest {
  const body = object(json, 'the body');
  return {
    name: text(body.PodName, 'PodName'),
    namespace: text(body.PodNamespace, 'PodNamespace'),
    uid: text(body.PodUID, 'PodUID'),
    node: text(body.Node, 'Node'),
  };
}
