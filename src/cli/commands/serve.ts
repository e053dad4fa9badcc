import type { Command } from 'commander';
import { keepHeapSmall, terminationSignal } from '../../runtime/process.js';
import { checkFlags } from '../serve/check-flags.js';
import type { ServeFlags } from '../../server/flags.js';
import { withServeFlags } from '../serve/flags.js';
import { withClusterFlags } from '../flags.js';
import { Subcommand } from '../subcommand.js';

export function command(): Command {
  const serve = new Subcommand('serve').description('Run the scheduler extender and the controllers.');
  return withServeFlags(withClusterFlags(serve)).action(async (flags: ServeFlags) => {
    checkFlags(flags);
    keepHeapSmall();
    // Taken before the slow import, so that a SIGTERM during it is a clean stop too.
    const termination = terminationSignal();
    const { run } = await import('../../server/run.js');
    await run(flags, termination);
  });
}
