// How long an owner waited for borrowers to leave, in seconds, from the times that the API server recorded.

/** kube-scheduler's longest. */
const BACK_OFF = 10;
/** Those times are whole seconds, and a loaded machine makes every program late. */
const MARGIN = 10;

export const promisedWait = (notice: number) => notice + 2 + BACK_OFF;
export const longestWait = (notice: number) => promisedWait(notice) + MARGIN;

export function secondsUntilBound({ metadata, status }, since = metadata.creationTimestamp): number {
  const bound = status.conditions.find(({ type, status }) => type === 'PodScheduled' && status === 'True');
  return (Date.parse(bound.lastTransitionTime) - Date.parse(since)) / 1000;
}
