import { type Change, Checker } from '../checker/checker.js';
import type { Write } from './api/server.js';
import { isOurs, type World } from './world.js';

/**
 * Has the checker judge every write in a world. Unless `known` says what the author of a write
 * knew, it is taken to know everything.
 */
export function checked(
  world: World,
  known?: (write: Write) => Pick<Change, 'horizon' | 'turn'> | undefined,
): Checker {
  const checker = new Checker({ lostGrace: world.settings.lostGrace });
  const observe = (write: Write) => {
    const { type, object, at } = write;
    const leader = isOurs(write) ? Number(write.author.split('-').at(-1)) : undefined;
    checker.observe({ type, object, at, ours: isOurs(write), leader, ...known?.(write) });
  };
  world.server.writes.forEach(observe);
  world.server.onWrite(observe);
  return checker;
}
