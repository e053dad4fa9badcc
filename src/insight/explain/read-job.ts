// Jobs are not watched, so one is read when somebody asks about it.
import type { V1Job } from '@kubernetes/client-node';
import { namespacedKind, PODS } from '../../api/kinds.js';
import { hasStatus, type KubeApi } from '../../kube/api.js';
import type { Raw } from '../../kube/objects.js';
import { type Question, QuestionError } from './explanation.js';

const JOBS = namespacedKind<Raw<V1Job>>('batch/v1', 'Job');

const JOB_NAME = 'batch.kubernetes.io/job-name';
const MOST_PODS = 500;

export interface Job {
  /** Undefined if we may not read Jobs. Its pods then say all that is known. */
  readonly object: Raw<V1Job> | undefined;
  /** The names of its unfinished pods. */
  readonly pods: readonly string[];
  /** Whether it has more than those. */
  readonly isCut: boolean;
}

/** Undefined for a question about anything else. */
export async function readJob(api: KubeApi, question: Question): Promise<Job | undefined> {
  if (question.kind !== 'job') return undefined;
  const { namespace, name } = question;
  const object = await api.get(JOBS, { namespace, name }).catch((error: unknown) => {
    if (hasStatus(error, 404)) throw new QuestionError(404, `job/${name} is not in namespace ${namespace}`);
    if (!hasStatus(error, 403)) throw error;
    return undefined;
  });
  const labels = object?.spec?.selector?.matchLabels ?? { [JOB_NAME]: name };
  const page = await api.list(PODS, {
    namespace,
    labelSelector: Object.entries(labels)
      .map((label) => label.join('='))
      .join(),
    fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed',
    limit: MOST_PODS,
  });
  if (!object && page.items.length === 0)
    throw new QuestionError(
      404,
      `job/${name} has no pods in namespace ${namespace}, and reading the Job itself needs the permission to get jobs.batch`,
    );
  return {
    object,
    pods: page.items.flatMap(({ metadata }) => metadata?.name ?? []),
    isCut: Boolean(page.continue),
  };
}
