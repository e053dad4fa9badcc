import { type Command, Option } from 'commander';

/** For a file that could be read in several ways. */
export function withCsvFlags(command: Command): Command {
  return command
    .addOption(new Option('--decimal <mark>', 'how to read 1,234').choices(['point', 'comma']))
    .addOption(new Option('--date-order <order>', 'how to read 01/02/2025').choices(['dmy', 'mdy']));
}
