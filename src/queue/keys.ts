import type { Consumer } from '../../policy/model/consumer.js';

/** The scheduling queue's key for each kind of object. A consumer's is its `consumerId`. */
export const KEY = {
  claim: (key: string): string => `claim/${key}`,
  group: (key: string): string => `group/${key}`,
  consumer: ({ kind, key }: Pick<Consumer, 'kind' | 'key'>): string => `${kind}/${key}`,
  class: (name: string): string => `class/${name}`,
  quota: (key: string): string => `quota/${key}`,
  namespace: (name: string): string => `namespace/${name}`,
  node: (name: string): string => `node/${name}`,
};
