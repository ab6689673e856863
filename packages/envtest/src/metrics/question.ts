import {
  matchesSelector,
  parseSelector,
  withLabels,
  type LabelSelector,
  type Term,
} from '@kcm/core';
import type { LoadedPod, watches } from './load.js';
import type { Readings } from './readings.js';

/** One request to a metrics API, and all that is needed to answer it. */
export interface Question extends Pick<Term<typeof watches>, 'caches' | 'reader' | 'discovery'> {
  readonly apiVersion: string;
  /** Set if the path begins with `namespaces/NAME`. */
  readonly namespace?: string;
  /** The rest of the path. */
  readonly segments: readonly string[];
  readonly query: URLSearchParams;
  readonly readings: Readings;
  readonly timestamp: string;
  readonly window: string;
}

/** Becomes a Status with this code. */
export class Refusal extends Error {
  override readonly name = 'Refusal';

  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

export function unknownPath(): Refusal {
  return new Refusal(404, 'the server could not find the requested resource');
}

export function selectorIn({ query }: Question, parameter = 'labelSelector'): LabelSelector {
  try {
    return parseSelector(query.get(parameter) ?? '');
  } catch (error) {
    throw new Refusal(400, `${parameter}: ${(error as RangeError).message}`);
  }
}

/** The pods that the question's namespace and `labelSelector` pick, by name. */
export function podsIn(question: Question): LoadedPod[] {
  const { caches, namespace } = question;
  const selector = selectorIn(question);
  return (namespace ? withLabels(caches.pods, namespace, selector.matchLabels) : caches.pods.list())
    .filter(({ metadata }) => matchesSelector(selector, metadata.labels))
    .sort((a, b) => a.metadata.name.localeCompare(b.metadata.name));
}
