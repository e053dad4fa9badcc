import type { Command } from 'commander';
import { explain } from '../../insight/explain/explain.js';
import type { Drain, Explanation, Question } from '../../insight/explain/explanation.js';
import { type Asked, MOST_REPLICAS, MOST_UNITS, readQuestion } from '../../insight/explain/question.js';
import { readJob } from '../../insight/explain/read-job.js';
import { withCluster } from '../cluster/session.js';
import { isTenant, readOwn } from '../cluster/own.js';
import { askServer } from '../cluster/server.js';
import { ledgerOf } from '../cluster/source.js';
import { finish } from '../../insight/steps.js';
import type { TenantExplanation } from '../../insight/tenant/answers.js';
import { explainingOwn, ownQuestion } from '../../insight/tenant/explain.js';
import { tenantExplanationText } from '../../insight/tenant/text.js';
import { drainText, explanationText } from '../../insight/text/explanation.js';
import { messageOf } from '../../runtime/runtime.js';
import { oneTo, UsageError } from '../flags.js';
import { dnsLabel } from '../names.js';
import { Subcommand } from '../subcommand.js';
import { outputFlag, show, type ViewFlags, withSourceFlags } from '../views.js';

interface Flags extends ViewFlags {
  readonly class?: string;
  readonly count?: number;
  readonly for?: string;
  readonly at?: string;
  readonly replicas?: number;
  readonly topologyKey?: string;
  readonly selector?: string;
}

function checked(asked: Asked): Question {
  try {
    return readQuestion(asked);
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

async function answerTo(asked: Asked, flags: Flags): Promise<Explanation | TenantExplanation | Drain> {
  const { kind } = checked(asked);
  if (flags.url) {
    const marker = kind === 'node' ? 'safe' : 'verdict';
    const answer = (await askServer(flags, flags.url, 'explain', asked, marker)) as Explanation | Drain;
    // An older server ignores the dates, and answers for an order with none.
    if ((asked.for ?? asked.at) !== undefined && !('from' in answer))
      throw new Error(`${flags.url.origin} runs a release that knows no --for or --at`);
    if (asked.replicas !== undefined && !('replicas' in answer))
      throw new Error(`${flags.url.origin} runs a release that knows no --replicas`);
    return answer;
  }
  return withCluster(flags, async (session) => {
    const question = checked({ ...asked, namespace: asked.namespace ?? session.namespace });
    const job = await readJob(session.api, question);
    if (await isTenant(session.api)) {
      const own = ownQuestion(question);
      return finish(explainingOwn(await readOwn(session.api, own.namespace), own, job));
    }
    return explain((await ledgerOf(session)).cluster, question, job);
  });
}

export function command(): Command {
  return withSourceFlags(new Subcommand('explain'))
    .description('Say why something waits, whether and when an order would fit, or what a drain would lose.')
    .argument(
      '[object]',
      'vm/NAME, vmi/NAME, pod/NAME, job/NAME, claim/NAME, group/NAME, node/NAME, or nodes with -l',
    )
    .option('-n, --namespace <name>', "its namespace (default: the context's)", dnsLabel)
    .option('-l, --selector <labels>', 'the nodes to drain together, such as pool=a,rack in (r1,r2)')
    .option('--class <name>', 'ask about an order of this class', dnsLabel)
    .option('--count <units>', "that order's size (default: 1)", oneTo(MOST_UNITS))
    .option('--replicas <members>', 'ask about a group of so many such orders', oneTo(MOST_REPLICAS))
    .option('--topology-key <label>', "a node label whose value all of that group's nodes share")
    .option('--for <duration>', 'how long it would last, such as 90m or 336h (default: no end)')
    .option('--at <time>', 'when it would start, such as 2030-01-07T09:00:00Z (default: now)')
    .addOption(outputFlag())
    .action(async (object: string | undefined, flags: Flags) => {
      const asked = {
        object,
        namespace: flags.namespace,
        class: flags.class,
        count: flags.count?.toString(),
        for: flags.for,
        at: flags.at,
        replicas: flags.replicas?.toString(),
        topologyKey: flags.topologyKey,
        selector: flags.selector,
      };
      const answer = await answerTo(asked, flags);
      if ('view' in answer) {
        show(answer, flags, (paint) => tenantExplanationText(answer, paint));
        return;
      }
      show(answer, flags, (paint) =>
        'safe' in answer ? drainText(answer, paint) : explanationText(answer, paint),
      );
      if ('safe' in answer && !answer.safe) process.exitCode = 1;
    });
}
