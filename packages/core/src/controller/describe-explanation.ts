import { formatDuration } from '../time/duration.js';
import type { Explanation } from './explanation.js';

const STATES: Record<Exclude<Explanation['state'], 'idle'>, string> = {
  running: 'it is being looked at now',
  queued: 'it is waiting for a worker',
  parked: 'it is waiting to see those writes come back from the apiserver',
};

/** An explanation as a few indented lines. They may hold users' text, so pass them through `printable`. */
export function describeExplanation(explanation: Explanation, now: number): string[] {
  const { controller, decidedAt, notes, writes, writeCount, error, failures } = explanation;
  const when =
    decidedAt === undefined
      ? 'has no decision on record'
      : `decided ${rounded(now - decidedAt)} ago`;
  const more = writeCount > writes.length ? `, and ${writeCount - writes.length} more` : '';
  const isQuiet = decidedAt !== undefined && notes.length === 0 && writeCount === 0 && !error;
  const details = [
    ...notes,
    isQuiet && 'There was nothing to do.',
    writeCount > 0 && `Wrote: ${writes.join(', ')}${more}.`,
    error && `Failed${failures > 1 ? ` ${failures} times in a row` : ''}: ${error}`,
    `Next: ${next(explanation)}.`,
  ];
  return [`  ${controller} ${when}:`, ...details.flatMap((line) => (line ? [`    ${line}`] : []))];
}

function next({ state, dueInMs }: Explanation): string {
  if (state !== 'idle') return STATES[state];
  return dueInMs === undefined
    ? 'when something changes'
    : `in ${rounded(dueInMs)}, or when something changes`;
}

function rounded(ms: number): string {
  return formatDuration(Math.max(0, Math.round(ms / 1000)) * 1000);
}
