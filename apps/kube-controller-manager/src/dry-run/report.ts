import { createHash } from 'node:crypto';
import { HorizontalPodAutoscalers, type PlannedWrite } from '@kcm/core';
import { LRUCache } from 'lru-cache';
import { diffOf, headingOf } from './diff.js';

const MOST_REMEMBERED = 100_000;
/** What differs each time that a controller plans the same write. */
const INCIDENTAL = /\d{4}-\d\d-\d\dT[\d:.]+Z|\buid: .*/g;

/** Prints each planned write once, and keeps count. */
export class Report {
  /** By controller. */
  readonly changes = new Map<string, number>();
  /** Updates of an autoscaler's status, which follow the metrics of the moment and are no sign of a difference. */
  readings = 0;
  readonly #seen = new LRUCache<string, true>({
    maxSize: MOST_REMEMBERED,
    sizeCalculation: () => 1,
  });

  constructor(private readonly print: (text: string) => void) {}

  readonly add = (write: PlannedWrite): void => {
    const diff = diffOf(write);
    // A controller may apply without comparing first.
    if (write.patchType === 'apply' && diff.length === 0) return;
    const text = [headingOf(write), ...diff.map((line) => `  ${line}`)].join('\n');
    const key = createHash('sha256').update(text.replace(INCIDENTAL, '')).digest('base64');
    if (this.#seen.get(key)) return;
    this.#seen.set(key, true);
    if (write.resource.id === HorizontalPodAutoscalers.id && write.subresource === 'status')
      this.readings++;
    else this.changes.set(write.controller, (this.changes.get(write.controller) ?? 0) + 1);
    this.print(`${text}\n\n`);
  };
}
