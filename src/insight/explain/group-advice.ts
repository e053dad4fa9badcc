// What would give a group room. A step is named only if it would make room for all of its members.
import type { Demand } from '../../../policy/fit/demand.js';
import { timesFitting } from '../../../policy/fit/filters.js';
import { domainsOf, type Shape } from '../../../policy/plan/domains.js';
import { mostMembersOn } from '../../../policy/queue/shortest-wait.js';
import { each, type Steps } from '../steps.js';
import { counted, some } from '../text/layout.js';
import { classesToPart } from './advice.js';
import { ifOpened } from './closed-nodes.js';
import type { DomainRow } from './explanation.js';

/** How many members some nodes would take. */
interface Room {
  now: number;
  ifEmpty: number;
  ifOpened: number;
  ifParted: number;
  readonly closed: string[];
}

const noRoom = (): Room => ({ now: 0, ifEmpty: 0, ifOpened: 0, ifParted: 0, closed: [] });

export function within(topologyKey: string | undefined, domain: string | undefined): string {
  return topologyKey === undefined ? '' : ` with ${topologyKey}=${domain ?? ''}`;
}

/** By domain. The nodes that lack the label are under undefined. */
function* roomFor(one: Demand, shape: Shape): Steps<Map<string | undefined, Room>> {
  const parted = { ...one, members: one.members.map((member) => ({ ...member, conflicting: [] })) };
  const rooms = new Map<string | undefined, Room>();
  yield* each(one.cluster.nodes(), (node) => {
    const [domain] = domainsOf([node], shape).keys();
    const room = rooms.get(domain) ?? noRoom();
    rooms.set(domain, room);
    const opened = ifOpened(one, node);
    room.now += timesFitting(one, node);
    room.ifEmpty += mostMembersOn(one, node);
    room.ifOpened += timesFitting(one, opened?.info ?? node);
    room.ifParted += timesFitting(parted, node);
    if (opened) room.closed.push(opened.label);
  });
  return rooms;
}

/** `one` is the demand of one member. */
export function* adviceOnRoom(one: Demand, nearest: DomainRow | undefined, shape: Shape): Steps<string[]> {
  const { replicas, topologyKey } = shape;
  const rooms = yield* roomFor(one, shape);
  const unlabelled = rooms.get(undefined) ?? noRoom();
  rooms.delete(undefined);
  const domains = [...rooms.values()];
  const canPart = domains.some(({ now, ifParted }) => ifParted > now && ifParted >= replicas);
  const [toOpen] = domains
    .filter((room) => room.closed.length > 0 && room.ifOpened >= replicas)
    .sort((a, b) => a.closed.length - b.closed.length);
  return [
    ...(canPart ? yield* classesToPart(one) : []),
    ...(toOpen ? [`Open nodes that have room: ${some(toOpen.closed.sort())}.`] : []),
    ...(topologyKey === undefined ? [] : toLabel(unlabelled, nearest, topologyKey, replicas)),
    ...toFreeOrAdd(nearest, shape),
  ];
}

function toLabel(
  { now, ifEmpty }: Room,
  nearest: DomainRow | undefined,
  key: string,
  replicas: number,
): string[] {
  const { fitNow = 0, fitIfEmpty = 0 } = nearest ?? {};
  const label = nearest
    ? `Label the GPU nodes that lack ${key} with ${key}=${nearest.name}, if they belong there`
    : `Label the GPU nodes with ${key}, or order again with a key that they have`;
  if (now > 0 && fitNow + now >= replicas) return [`${label}.`];
  return fitIfEmpty < replicas && fitIfEmpty + ifEmpty >= replicas
    ? [`${label}; then free the GPUs for ${counted(replicas - fitNow - now, 'more member')}.`]
    : [];
}

function toFreeOrAdd(nearest: DomainRow | undefined, { replicas, topologyKey }: Shape): string[] {
  if (!nearest)
    return [`Add nodes that offer these GPUs${topologyKey ? `, with one value of ${topologyKey}` : ''}.`];
  const { name, fitNow, fitIfEmpty } = nearest;
  const where = within(topologyKey, name);
  if (fitIfEmpty >= replicas)
    return [
      `Free the GPUs for ${counted(replicas - fitNow, 'more member')}${where && ` on nodes${where}`}.`,
      `Add nodes${where}${fitNow > 0 ? ', or order fewer members' : ''}.`,
    ];
  const fewer =
    fitIfEmpty > 0
      ? `Order at most ${counted(fitIfEmpty, 'member')}.`
      : 'Order fewer GPUs for each member, or select other nodes.';
  return [`Add nodes${where}.`, fewer];
}
