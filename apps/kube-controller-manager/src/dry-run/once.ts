import { counted, formatDuration, pause, printable, systemClock, type Manager } from '@kcm/core';
import type { Registry } from 'prom-client';
import type { Report } from './report.js';

const POLL_MS = 50;
/** Work passes from queue to queue, and some controllers batch it, so one idle moment is not the end. */
const QUIET_MS = 1000;
const STATUS = { noChanges: 0, incomplete: 1, changes: 2 };

interface Check {
  readonly manager: Manager;
  readonly report: Report;
  readonly registry: Registry;
  readonly timeoutMs: number;
}

interface Ending {
  readonly status: number;
  readonly summary: string;
}

/** Waits until every controller has looked at everything, and sums up. */
export async function checkOnce(check: Check, signal: AbortSignal): Promise<Ending> {
  const { manager, report, registry } = check;
  const cutShort = await untilQuiet(check, signal);
  const gaps = [
    ...(cutShort ? [cutShort] : []),
    ...manager.status().problems.map(({ source, message }) => `${source}: ${message}`),
    ...(await failedQueues(registry)),
  ];
  const total = [...report.changes.values()].reduce((sum, count) => sum + count, 0);
  const lines = [
    total === 0
      ? `Dry run: no changes${gaps.length > 0 ? ' so far' : ''}.`
      : `Dry run: ${counted(total, 'change')}, none made.`,
    ...[...report.changes].map(([controller, count]) => `  ${controller}: ${count}`).sort(),
    ...(report.readings > 0
      ? [`Not counted: ${counted(report.readings, 'autoscaler reading')}.`]
      : []),
    ...(gaps.length > 0 ? ['The check is incomplete:', ...gaps.map((gap) => `  ${gap}`)] : []),
  ];
  const summary = lines.map((line) => `${printable(line)}\n`).join('');
  if (gaps.length > 0) return { summary, status: STATUS.incomplete };
  return { summary, status: total > 0 ? STATUS.changes : STATUS.noChanges };
}

/** Resolves to why the pass was cut short, if it was. */
async function untilQuiet(
  { manager, timeoutMs }: Check,
  signal: AbortSignal,
): Promise<string | undefined> {
  const deadline = performance.now() + timeoutMs;
  for (let quietMs = 0; quietMs < QUIET_MS;) {
    await pause(systemClock, POLL_MS, signal);
    if (signal.aborted) return 'it was interrupted';
    if (performance.now() > deadline)
      return `it did not finish within ${formatDuration(timeoutMs)}`;
    quietMs = manager.status().isIdle ? quietMs + POLL_MS : 0;
  }
  return undefined;
}

async function failedQueues(registry: Registry): Promise<string[]> {
  const retries = await registry.getSingleMetric('workqueue_retries_total')?.get();
  return (retries?.values ?? [])
    .filter(({ value }) => value > 0)
    .map(
      ({ labels, value }) =>
        `${counted(value, 'reconcile')} failed in the queue ${String(labels.name)}`,
    );
}
