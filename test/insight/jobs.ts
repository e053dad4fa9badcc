// A Job called j, and the pods that its controller would make.
import { pod } from '../../src/sandbox/builders.js';

const OF_JOB = { 'batch.kubernetes.io/job-name': 'j' };

export function job(podOptions, spec = {}, status = {}) {
  const { metadata, spec: podSpec } = pod('', podOptions);
  const template = { metadata: { annotations: metadata.annotations }, spec: podSpec };
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: 'j', namespace: metadata.namespace },
    spec: { completionMode: 'Indexed', completions: 2, selector: { matchLabels: OF_JOB }, template, ...spec },
    status,
  };
}

export const podsOf = (count, options) =>
  Array.from({ length: count }, (_, index) =>
    pod(`j-${index}`, {
      ...options,
      labels: { ...OF_JOB, 'batch.kubernetes.io/job-completion-index': `${index}` },
    }),
  );
