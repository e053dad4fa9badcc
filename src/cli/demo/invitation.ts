import { chmodSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { Paint } from '../../insight/text/layout.js';
import { claim, pod } from '../../sandbox/builders.js';
import type { ControlPlane } from '../../sandbox/control-plane.js';
import { BINARY } from '../../sandbox/serve.js';

const COMMANDS = [
  ['kubectl get gpuclasses,gpuclaims,workloads -A', 'offers, holds and bills'],
  ['gpu-ledger status', 'who has what'],
  ['kubectl apply -f "$DEMO/try.yaml"', 'a claim, and a pod on it'],
  ['gpu-ledger explain pod/notebook -n acme', 'why that pod waits'],
  ['kubectl uncordon gpu-2', 'now it starts'],
] as const;

function quoted(word: string): string {
  return /^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** Puts both programs and a manifest into the control plane's folder, and says how to use them. */
export function invite(plane: ControlPlane, url: string, kubectl: string, paint: Paint): string[] {
  mkdirSync(join(plane.folder, 'bin'));
  symlinkSync(kubectl, join(plane.folder, 'bin', 'kubectl'));
  const wrapper = `#!/bin/sh\nexec ${quoted(process.execPath)} ${quoted(BINARY)} "$@"\n`;
  chmodSync(plane.write(join('bin', 'gpu-ledger'), wrapper), 0o700);
  const objects = [
    claim('research', 4, { namespace: 'acme' }),
    pod('notebook', { namespace: 'acme', gpus: 4, claims: ['research'] }),
  ];
  plane.write('try.yaml', objects.map((object) => stringify(object)).join('---\n'));

  return [
    paint('bold', 'The cluster stays up until you press Ctrl-C.'),
    '',
    `    The ledger   ${paint('blue', `${url}/ledger`)}`,
    `    Kubeconfig   ${plane.kubeconfig}`,
    `    Logs         ${plane.folder}/*.log`,
    '',
    'In another terminal:',
    '',
    `    export DEMO=${quoted(plane.folder)}`,
    '    export KUBECONFIG="$DEMO/kubeconfig" PATH="$DEMO/bin:$PATH"',
    // No comments beside the commands: an interactive zsh would take them for arguments.
    ...COMMANDS.flatMap(([command, purpose]) => ['', paint('dim', `  ${purpose}:`), `    ${command}`]),
    '',
  ];
}
