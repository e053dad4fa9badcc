import type { Command } from 'commander';
import { paintFor } from '../../insight/text/layout.js';
import { terminationSignal } from '../../runtime/process.js';
import { duration } from '../flags.js';
import { Subcommand } from '../subcommand.js';

const INTERRUPTED = 130;

export function command(): Command {
  return new Subcommand('demo')
    .description('Show gpu-ledger at work on a throwaway Kubernetes control plane.')
    .option('--keep', 'leave it running until Ctrl-C')
    .option('--pace <duration>', 'pause before each step (default: 2.5s on a terminal, else none)', duration)
    .action(async (flags: { keep?: boolean; pace?: number }) => {
      const { stdout, env } = process;
      const signal = terminationSignal();
      // Loaded late, since `--help` loads every command.
      const { runDemo } = await import('../demo/demo.js');
      const finished = await runDemo({
        keep: flags.keep ?? false,
        pace: flags.pace ?? (stdout.isTTY ? 2500 : 0),
        print: (...lines) => stdout.write(`${lines.join('\n')}\n`),
        paint: paintFor(stdout, env),
        signal,
      });
      if (!finished) process.exitCode = INTERRUPTED;
    });
}
