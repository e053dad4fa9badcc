import { setTimeout as pause } from 'node:timers/promises';
import { eventually } from '../../src/sandbox/eventually.js';
import type { Dice } from '../support/random.js';
import type { Replica } from './replica.js';
import type { Rig } from './rig.js';

export interface Scene {
  readonly rig: Rig;
  readonly dice: Dice;
  readonly leader: Replica;
  readonly follower: Replica;
  /** Waits until a new order and a new pod are bound, and reports the time since the fault began as its gap. */
  recovered(): Promise<void>;
}

/** A fault leaves two running replicas behind. */
type Fault = (scene: Scene) => Promise<void>;

export const PATIENCE_MS = 150_000;

async function takenOver({ follower, recovered }: Scene): Promise<void> {
  await eventually(async () => (await follower.ledger()).leader, {
    what: `${follower.name} to take over`,
    timeout: PATIENCE_MS,
  });
  await recovered();
}

function endLeader(signal: 'SIGKILL' | 'SIGTERM'): Fault {
  return async (scene) => {
    await Promise.all([scene.leader.stop(signal), takenOver(scene)]);
    await scene.leader.start();
  };
}

export const FAULTS: Readonly<Record<string, Fault>> = {
  'SIGKILL to the leader': endLeader('SIGKILL'),
  'SIGTERM to the leader': endLeader('SIGTERM'),

  async 'SIGSTOP, SIGCONT after the takeover'(scene) {
    const wake = scene.leader.freeze();
    await takenOver(scene);
    wake();
  },

  async 'SIGKILL to both replicas'({ rig, recovered }) {
    await Promise.all(rig.replicas.map((replica) => replica.stop('SIGKILL').then(() => replica.start())));
    await recovered();
  },

  async 'API server restarted'({ rig, recovered }) {
    await rig.restartApiServer();
    await recovered();
  },

  async 'scheduler restarted'({ rig, recovered }) {
    await rig.restartScheduler();
    await recovered();
  },

  /** Scheduling goes on while it is away. */
  async 'PostgreSQL killed and restarted'({ rig, recovered }) {
    const until = (what: string, isFailing: boolean) =>
      eventually(
        async () =>
          (await Promise.all(rig.replicas.map((each) => each.failsToMoveHistory()))).includes(true) ===
          isFailing,
        { what, timeout: PATIENCE_MS },
      );
    await rig.postgres.kill();
    await recovered();
    await until('the leader to miss PostgreSQL', true);
    await rig.postgres.start();
    await until('the leader to find PostgreSQL again', false);
  },

  async 'connections cut'({ rig, dice, recovered }) {
    for (let cuts = 0; cuts < 5; cuts++) {
      for (const { link } of rig.replicas) link.cut();
      await pause(dice.between(20, 200));
    }
    await recovered();
  },

  async 'connections stalled'({ leader, dice, recovered }) {
    const resume = leader.link.stall();
    await pause(dice.between(500, 3000));
    resume();
    await recovered();
  },

  /** The scheduler must leave the old leader, whose writes then reach the API server after its successor's. */
  async 'connections stalled past the takeover'(scene) {
    scene.rig.connectSchedulerTo(scene.leader);
    const resume = scene.leader.link.stall();
    await takenOver(scene);
    resume();
  },

  async 'connections silently dropped'({ leader, recovered }) {
    leader.link.drop();
    await recovered();
    await eventually(() => leader.link.undetected() === 0, {
      what: `${leader.name} to notice its dead connections`,
      timeout: PATIENCE_MS,
    });
  },
};

/** The names of all faults, in a random order. */
export function shuffledFaults(dice: Dice): string[] {
  const left = Object.keys(FAULTS);
  return Object.keys(FAULTS).flatMap(() => left.splice(dice.between(0, left.length - 1), 1));
}
