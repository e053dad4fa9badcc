import { isDeepStrictEqual } from 'node:util';
import { type Document, isMap, isScalar, isSeq, parseAllDocuments, type YAMLMap, type YAMLSeq } from 'yaml';
import { z } from 'zod';
import {
  CONFIGURATION_TYPE,
  extenderEntry,
  type ExtenderOptions,
} from '../../api/scheduler-configuration.js';

/** A comment on our entry's address, by which the entry is found again when the address changes. */
const MARK = 'gpu-ledger';

const schema = z.object({
  apiVersion: z.literal(CONFIGURATION_TYPE.apiVersion),
  kind: z.literal(CONFIGURATION_TYPE.kind),
  profiles: z.array(z.object({ percentageOfNodesToScore: z.unknown().optional() })).nullish(),
  extenders: z
    .array(
      z.object({
        urlPrefix: z.string(),
        ignorable: z.unknown().optional(),
        bindVerb: z.string().nullish(),
        managedResources: z.array(z.object({ name: z.string() })).nullish(),
      }),
    )
    .nullish(),
});
type Configuration = z.infer<typeof schema>;

function parse(text: string): { document: Document; configuration: Configuration } {
  // Writing it back would lose the characters that could not be decoded.
  if (text.includes('\ufffd')) throw new Error('it is not UTF-8 text; save it as that');
  const documents = [...parseAllDocuments(text.replace(/\r\n?/g, '\n'), { merge: true })];
  const [fault] = documents.flatMap(({ errors }) => errors);
  if (fault) throw new Error(fault.message.replace(/:?\n.*/s, ''));
  const [document, ...others] = documents.filter((each) => each.toJS() !== null);
  if (!document) throw new Error('it is empty');
  if (others.length > 0) throw new Error('it has several YAML documents, and kube-scheduler reads one');
  const parsed = schema.safeParse(document.toJS());
  if (parsed.success) return { document, configuration: parsed.data };
  throw new Error(
    parsed.error.issues
      .map(({ path, message }) => `${path.join('.') || 'the document'}: ${message}`)
      .join('; '),
  );
}

function isOurs(entry: unknown, url: unknown): entry is YAMLMap {
  const address: unknown = isMap(entry) ? entry.get('urlPrefix', true) : undefined;
  if (!isScalar(address)) return false;
  return address.comment?.trim() === MARK || String(address.value).replace(/\/+$/, '') === url;
}

/** kube-scheduler would refuse to start with either of these. */
function checkNeighbours(
  others: NonNullable<Configuration['extenders']>,
  resources: readonly string[],
): void {
  for (const { urlPrefix, bindVerb, managedResources } of others) {
    const shared = managedResources?.find(({ name }) => resources.includes(name));
    const clash = bindVerb ? 'binds pods' : shared && `manages ${shared.name}`;
    if (clash)
      throw new Error(
        `the extender at ${urlPrefix} already ${clash}, which only one extender may; remove it, or run a second scheduler for GPU pods`,
      );
  }
}

/** Writes only what differs, so that the comments on everything else stay where they are. */
function assign(document: Document, map: YAMLMap, values: object): void {
  const present = map.toJS(document) as Record<string, unknown>;
  for (const [key, value] of Object.entries(values) as [string, unknown][]) {
    if (isDeepStrictEqual(present[key], value)) continue;
    const node: unknown = map.get(key, true);
    if (isMap(node)) assign(document, node, value as object);
    else if (isSeq(node) && Array.isArray(value)) assignByName(document, node, value as { name: string }[]);
    else map.set(key, typeof value === 'object' ? document.createNode(value) : value);
  }
}

function assignByName(document: Document, list: YAMLSeq, values: readonly { name: string }[]): void {
  list.items = values.map((value) => {
    const item = list.items.find((each) => isMap(each) && each.get('name') === value.name);
    if (!isMap(item)) return document.createNode(value);
    assign(document, item, value);
    return item;
  });
}

function extendersOf(document: Document, configuration: Configuration): YAMLSeq {
  const node = document.get('extenders', true);
  if (isSeq(node)) return node;
  if (configuration.extenders) throw new Error('extenders is an alias; write the list out');
  const list = document.createNode([]);
  if (isScalar(node)) list.commentBefore = node.comment ?? null;
  document.set('extenders', list);
  return list;
}

function render(document: Document, original: string): string {
  const isJson = /^\s*\{\s*"/.test(original);
  const text = isJson
    ? `${JSON.stringify(document, undefined, 2)}\n`
    : document.toString({ lineWidth: 0, indentSeq: !/^( *)\w+:.*\r?\n\1- /m.test(original) });
  return original.includes('\r\n') ? text.replaceAll('\n', '\r\n') : text;
}

/** kube-scheduler reads YAML 1.1, in which these are true as well. */
const YES = /^(y|yes|on)$/i;

/** For a merged configuration. kube-scheduler asks ignorable extenders last, whatever the file's order. */
export function warningsOf(merged: string, { mode }: Pick<ExtenderOptions, 'mode'>): string[] {
  // In observe mode we pass every node.
  if (mode === 'observe') return [];
  return (parse(merged).configuration.extenders ?? [])
    .filter(({ ignorable }) => ignorable === true || (typeof ignorable === 'string' && YES.test(ignorable)))
    .map(
      ({ urlPrefix }) =>
        `the extender at ${urlPrefix} is ignorable, so kube-scheduler asks it after gpu-ledger, and only about the nodes that gpu-ledger passes. ` +
        'A GPU pod that it refuses there is tried again some seconds later, with every node that fits. To have it asked first, set ignorable: false and list it before gpu-ledger.',
    );
}

/** Adds our extender to a KubeSchedulerConfiguration, or brings it up to date there. */
export function mergeConfiguration(text: string, options: ExtenderOptions, settings: object = {}): string {
  const { document, configuration } = parse(text);
  const wanted = extenderEntry(options);
  assign(document, document.contents as YAMLMap, { ...settings, percentageOfNodesToScore: 100 });
  configuration.profiles?.forEach(({ percentageOfNodesToScore }, index) => {
    if (percentageOfNodesToScore !== undefined)
      document.setIn(['profiles', index, 'percentageOfNodesToScore'], 100);
  });

  const list = extendersOf(document, configuration);
  const at = list.items.findIndex((entry) => isOurs(entry, wanted.urlPrefix));
  checkNeighbours(configuration.extenders?.filter((_, index) => index !== at) ?? [], options.resources);
  if (at >= 0) {
    const entry = list.items[at] as YAMLMap;
    assign(document, entry, wanted);
    if (wanted.bindVerb === undefined) entry.delete('bindVerb');
  } else {
    const urlPrefix = Object.assign(document.createNode(String(wanted.urlPrefix)), { comment: ` ${MARK}` });
    list.flow = false;
    list.add(document.createNode({ ...wanted, urlPrefix }));
  }
  return render(document, text);
}
