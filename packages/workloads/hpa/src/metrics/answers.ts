import { isRecord, own, parseDuration } from '@kcm/core';
import { millisOf, sum } from '../replicas/amounts.js';
import type { PodReading, PodReadings } from '../replicas/pods.js';

type Amount = string | number | bigint;

/** An item of any of the three APIs. Adapters are many, so nothing is taken to be there. */
export interface Item {
  readonly metadata?: { readonly name?: string } | null;
  readonly timestamp?: string | null;
  readonly window?: string | null;
  readonly containers?:
    readonly { readonly name?: string; readonly usage?: Record<string, Amount> | null }[] | null;
  readonly describedObject?: { readonly name?: string } | null;
  readonly value?: Amount | null;
}

/** It throws if the answer is no list. */
export function itemsIn(answer: unknown): Item[] {
  const items: unknown = isRecord(answer) ? (answer.items ?? []) : undefined;
  if (!Array.isArray(items) || !items.every(isRecord)) {
    throw new Error('the answer is not a list of metrics');
  }
  return items;
}

/** A pod has a reading only if each container in question has. Of duplicates, the last counts. */
export function usageIn(items: readonly Item[], resource: string, container?: string): PodReadings {
  const readings = new Map<string, PodReading>();
  for (const { metadata, timestamp, window, containers } of items) {
    const all = containers ?? [];
    const wanted = container ? all.filter(({ name }) => name === container).slice(0, 1) : all;
    const amounts = wanted.flatMap(({ usage }) => own(usage ?? undefined, resource) ?? []);
    if (amounts.length === 0 || amounts.length < wanted.length) continue;
    const endedAt = Date.parse(timestamp ?? '') || 0;
    const since = endedAt - parseDuration(window ?? '0s');
    readings.set(metadata?.name ?? '', { millis: sum(amounts.map(millisOf)), since });
  }
  return readings;
}

export function podValuesIn(items: readonly Item[]): PodReadings {
  return new Map(
    items.map((item) => [item.describedObject?.name ?? '', { millis: valueOf(item) }]),
  );
}

/** A missing value throws: taken for zero, it would scale the workload down. */
export function valueOf({ value }: Item): bigint {
  return millisOf(value ?? '');
}
