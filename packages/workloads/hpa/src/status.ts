import { deepEqual, isRecord, Quantity, timestamp, type Model } from '@kcm/core';

export type Status = Model<'V2HorizontalPodAutoscalerStatus'>;
type Condition = Model<'V2HorizontalPodAutoscalerCondition'>;

/** What one evaluation has to say about one condition. */
export interface Verdict {
  readonly type: 'AbleToScale' | 'ScalingActive' | 'ScalingLimited';
  readonly holds: boolean;
  readonly reason: string;
  readonly message: string;
}

/** What one evaluation found. Whatever it leaves out stays as it is in the status. */
export interface Findings extends Partial<Omit<Status, 'conditions'>> {
  /** Of two about one condition, the later counts. */
  readonly verdicts: readonly Verdict[];
}

/** The status to write, or `undefined` if the stored one says the same. */
export function changedStatus(
  stored: Status | undefined,
  { verdicts, ...fields }: Findings,
  now: number,
): Status | undefined {
  const before = new Map(stored?.conditions?.map((condition) => [condition.type, condition]));
  const conditions = new Map(before);
  for (const verdict of verdicts) {
    conditions.set(verdict.type, conditionFor(verdict, before.get(verdict.type), now));
  }
  const status = { desiredReplicas: 0, ...stored, ...fields, conditions: [...conditions.values()] };
  return deepEqual(meaningOf(status), meaningOf(stored)) ? undefined : status;
}

function conditionFor(
  { type, holds, reason, message }: Verdict,
  before: Condition | undefined,
  now: number,
): Condition {
  const status = holds ? 'True' : 'False';
  const lastTransitionTime = before?.status === status ? before.lastTransitionTime : timestamp(now);
  return { ...before, type, status, reason, message, lastTransitionTime };
}

/** The server respells quantities, and leaves out empty lists and a `currentReplicas` of zero. */
function meaningOf(status: Status | undefined): unknown {
  return {
    ...status,
    currentReplicas: status?.currentReplicas ?? 0,
    currentMetrics: (status?.currentMetrics ?? []).map((metric) =>
      Object.entries(metric)
        .sort(([a], [b]) => a.localeCompare(b))
        .map(([, part]: [string, unknown]) =>
          isRecord(part) && isRecord(part.current)
            ? { ...part, current: amountsIn(part.current) }
            : part,
        ),
    ),
  };
}

function amountsIn(current: Record<string, unknown>): unknown {
  const exact = (text: unknown) => (typeof text === 'string' ? Quantity.parse(text).nanos : text);
  return { ...current, value: exact(current.value), averageValue: exact(current.averageValue) };
}
