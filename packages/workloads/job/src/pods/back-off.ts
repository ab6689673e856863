import { backoffMs, type Job } from '@kcm/core';
import {
  endedAt,
  FAILURE_COUNT,
  hasFailed,
  hasSucceeded,
  IGNORED_FAILURE_COUNT,
  numberIn,
  type JobPod,
} from './views.js';

const BACKOFF = { firstMs: 10_000, maxMs: 600_000 };

/** A Job's failures since its last success, which outlive the pods. Ignored failures are slowed down too. */
export class FailureStreak {
  #length = 0;
  #lastAt = 0;
  #seen = new Set<string>();

  get length(): number {
    return this.#length;
  }

  /** When the Job may make pods again. */
  get retryAt(): number {
    return this.#length > 0 ? this.#lastAt + backoffMs(this.#length, BACKOFF) : 0;
  }

  /** A pod may be shown many times in a row, but not again once it has been left out. */
  observe(job: Job, pods: readonly JobPod[], now: number): void {
    const ended = pods.filter((pod) => hasSucceeded(pod) || hasFailed(pod, job));
    const news = ended
      .filter(({ metadata }) => !this.#seen.has(metadata.uid))
      // A node's clock may be ahead.
      .map((pod) => ({ at: Math.min(endedAt(pod), now), isSuccess: hasSucceeded(pod) }))
      .sort((a, b) => a.at - b.at || Number(a.isSuccess) - Number(b.isSuccess));
    for (const { at, isSuccess } of news) {
      this.#length = isSuccess ? 0 : this.#length + 1;
      this.#lastAt = isSuccess ? 0 : Math.max(this.#lastAt, at);
    }
    this.#seen = new Set(ended.map(({ metadata }) => metadata.uid));
  }
}

/** How often a pod's index had failed before the pod was made, ignored failures included. */
export function failuresBefore(pod: JobPod): number {
  return (numberIn(pod, FAILURE_COUNT) ?? 0) + (numberIn(pod, IGNORED_FAILURE_COUNT) ?? 0);
}

/** When an index with a back-off of its own may follow this failed pod with another. */
export function indexRetryAt(lastAttempt: JobPod): number {
  return endedAt(lastAttempt) + backoffMs(failuresBefore(lastAttempt) + 1, BACKOFF);
}
