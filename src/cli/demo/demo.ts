import { once } from 'node:events';
import type { Paint } from '../../insight/text/layout.js';
import { sleep, systemClock } from '../../runtime/clock.js';
import { messageOf } from '../../runtime/runtime.js';
import { printable } from '../../runtime/terminal.js';
import { type ControlPlane, startControlPlane } from '../../sandbox/control-plane.js';
import { eventually } from '../../sandbox/eventually.js';
import { findProgram } from '../../sandbox/programs/find.js';
import { BILL_HEADING, demoBill } from './bill.js';
import { invite } from './invitation.js';
import { legend, picture } from './picture.js';
import { type Snapshot, takeSnapshot } from './snapshot.js';
import { setStage } from './stage.js';
import { type Step, STORY } from './story.js';

export interface DemoOptions {
  readonly keep: boolean;
  /** Time to read each step, in milliseconds. */
  readonly pace: number;
  readonly print: (...lines: string[]) => void;
  readonly paint: Paint;
  readonly signal: AbortSignal;
}

const indented = (line: string): string => `    ${line}`;

function wrapped(text: string): string[] {
  return (text.match(/\S.{0,71}(?= |$)|\S+/g) ?? []).map((line) => line.trimEnd());
}

async function play(step: Step, { api }: ControlPlane, signal: AbortSignal): Promise<Snapshot> {
  const before = await takeSnapshot(api);
  await step.act(api);
  const check = async (): Promise<void> => {
    if (!step.happened(await takeSnapshot(api), before)) throw new Error(`expected "${step.outcome}"`);
  };
  await eventually(check, { signal });
  // The lists of the snapshot that passed were read while things changed, and may not agree.
  return takeSnapshot(api);
}

async function tell(
  plane: ControlPlane,
  signal: AbortSignal,
  { print, paint, pace }: DemoOptions,
): Promise<void> {
  for (const [index, step] of STORY.entries()) {
    await sleep(systemClock, pace, signal);
    signal.throwIfAborted();
    print(paint('bold', `${String(index + 1).padStart(2)}  ${step.action}`));
    const now = await play(step, plane, signal).catch((error: unknown) => {
      throw new Error(`step ${index + 1} did not happen: ${messageOf(error)}`, { cause: error });
    });
    print(indented(step.outcome), '');
    if (step.quote) {
      const [speaker, words = ''] = step.quote(now);
      print(
        ...wrapped(printable(`${speaker}: ${words}`)).map((line) => indented(paint('yellow', `│ ${line}`))),
        '',
      );
    }
    print(...picture(now, paint).map(indented), '');
  }
}

/** Tells the story on a throwaway control plane. Resolves to whether it got to the end. */
export async function runDemo(options: DemoOptions): Promise<boolean> {
  const { keep, print, paint, signal } = options;
  print(
    '',
    `${paint('bold', 'gpu-ledger')} holds GPUs for their owners, also while nothing runs on them.`,
    '',
    paint('dim', 'Starting a real etcd, kube-apiserver and kube-scheduler on 127.0.0.1.'),
    paint('dim', 'There are no real GPUs: stand-ins play kubelet and KubeVirt.'),
  );
  const installing = { signal, say: (line: string) => print(paint('dim', line)) };
  let plane: ControlPlane | undefined;
  try {
    const kubectl = keep ? await findProgram('kubectl', installing) : undefined;
    plane = await startControlPlane(installing);
    const serving = await setStage(plane);
    const running = AbortSignal.any([plane.signal, serving.gone]);
    print('', indented(legend(paint)), '');
    const began = systemClock.now();
    await tell(plane, running, options);
    const bill = await demoBill(plane.api, began, paint, running);
    print(paint('bold', indented(BILL_HEADING)), '', ...bill.map((line) => line && indented(line)));

    if (kubectl) {
      print(...invite(plane, serving.url, kubectl, paint));
      if (!running.aborted) await once(running, 'abort');
      if (!signal.aborted) running.throwIfAborted();
    } else {
      print(
        "Every picture was drawn from the API server's objects.",
        'Run it with --keep to look around, in kubectl or in a browser.',
        '',
      );
    }
    return true;
  } catch (error) {
    if (signal.aborted) return false;
    throw error;
  } finally {
    await plane?.close();
  }
}
