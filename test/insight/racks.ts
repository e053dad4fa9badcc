// A fleet with two racks, for the tests of groups and earmarks.
import * as b from '../../src/sandbox/builders.js';

export const RACK = 'example.com/rack';
export const inRack = (name, rack, gpus = 4) => b.node(name, gpus, { labels: { [RACK]: rack } });
export const racks = () => [inRack('a1', 'a'), inRack('a2', 'a'), inRack('b1', 'b')];
export const rackGroup = (name, replicas, count = 4) => b.group(name, replicas, count, { topologyKey: RACK });
export const reserving = () => b.gpuClass('l40s', { reserveAfter: '5s' });
export const rawOn = (name, gpus, nodeName, namespace = 'default') =>
  b.pod(name, { gpus, namespace, spec: { nodeName } });
