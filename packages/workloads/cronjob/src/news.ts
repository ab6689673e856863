import { CronJobs, type CronJob } from '@kcm/core';
import type { Context } from './declarations.js';

/** Explains what holds a CronJob up, and makes an event of it unless the last reconcile did. */
export class News {
  readonly #before: ReadonlySet<string>;

  constructor(
    private readonly cronJob: CronJob,
    private readonly context: Pick<Context, 'events' | 'explain' | 'memory'>,
  ) {
    this.#before = context.memory.told;
    context.memory.told = new Set();
  }

  /** @param time The scheduled time that it is about, if the message does not say. */
  tell(type: 'normal' | 'warning', reason: string, message: string, time?: number): void {
    const { events, explain, memory } = this.context;
    const key = `${message} ${time ?? ''}`;
    explain(message);
    memory.told.add(key);
    if (!this.#before.has(key)) events[type](CronJobs, this.cronJob, reason, message);
  }
}
