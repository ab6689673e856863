import { isRecord, parseDuration } from '@kcm/core';
import { matcherOf, type PodFilter } from './holds.js';
import type { SimulatedPod } from './views.js';

/** On a pod, such as `exitCode=1,after=5s`, `waiting=ImagePullBackOff` or `rejected=OutOfcpu`. */
export const BEHAVIOUR_ANNOTATION = 'envtest.kcm.io/behaviour';

/** One code for every container, or codes by name. A container that is not named exits with 0. */
export type ExitCodes = number | Readonly<Record<string, number>>;

/** What a pod does instead of running for ever. */
export type Behaviour =
  /** Its containers exit. If its restart policy restarts them, it is in `CrashLoopBackOff`. */
  | { readonly exitCode: ExitCodes; readonly afterMs?: number; readonly restarts?: number }
  /** It stays `Pending`, and its containers wait for this reason. */
  | { readonly waiting: string }
  /** The node refuses it for this reason, so it is `Failed` without having started. */
  | { readonly rejected: string }
  /** It runs until it is deleted. As on a real node, it is then `Succeeded` or `Failed` before it goes. */
  | { readonly exitCodeOnDelete: number };

interface Rule {
  readonly behaviour: Behaviour;
  readonly matches: (pod: SimulatedPod) => boolean;
}

/** The behaviours that tests have asked for. The newest that matches wins, then the annotation. */
export class Behaviours {
  /** Has every pod looked at again. */
  wake?: () => void;
  #rules: readonly Rule[] = [];

  add(behaviour: Behaviour, filter: PodFilter): () => void {
    const rule = { behaviour: checked(behaviour), matches: matcherOf(filter) };
    this.#rules = [rule, ...this.#rules];
    this.wake?.();
    return () => {
      this.#rules = this.#rules.filter((other) => other !== rule);
      this.wake?.();
    };
  }

  of(pod: SimulatedPod): Behaviour | undefined {
    const rule = this.#rules.find(({ matches }) => matches(pod));
    const text = pod.metadata.annotations?.[BEHAVIOUR_ANNOTATION];
    return rule?.behaviour ?? (text ? parseBehaviour(text) : undefined);
  }
}

function parseBehaviour(text: string): Behaviour {
  const entries = text.split(',').map((part) => {
    const [key = '', value = ''] = part.split('=').map((word) => word.trim());
    if (key === 'after') return ['afterMs', parseDuration(value)] as const;
    return [key, /^\d+$/.test(value) ? Number(value) : value] as const;
  });
  return checked(Object.fromEntries(entries));
}

const isCount = (value: unknown): boolean => Number.isInteger(value) && Number(value) >= 0;
const isReason = (value: unknown): boolean => typeof value === 'string' && value !== '';
const FIELDS = new Map<string, (value: unknown) => boolean>([
  ['exitCode', (codes) => (isRecord(codes) ? Object.values(codes) : [codes]).every(isCount)],
  ['afterMs', (value) => value === undefined || (typeof value === 'number' && value >= 0)],
  ['restarts', (value) => value === undefined || isCount(value)],
  ['waiting', isReason],
  ['rejected', isReason],
  ['exitCodeOnDelete', isCount],
]);

export function checked(behaviour: object): Behaviour {
  for (const [key, value] of Object.entries(behaviour)) {
    if (!FIELDS.get(key)?.(value)) {
      throw new TypeError(`a behaviour cannot have ${key}: ${JSON.stringify(value)}`);
    }
  }
  const kinds = ['exitCode', 'waiting', 'rejected', 'exitCodeOnDelete'];
  if (kinds.filter((key) => key in behaviour).length !== 1) {
    throw new TypeError(`a behaviour needs exactly one of ${kinds.join(', ')}`);
  }
  return behaviour as Behaviour;
}
