import { deepEqual, isRecord, Quantity, setCondition, type Model } from '@kcm/core';

export type Status = Model<'V2HorizontalPodAutoscalerStatus'>;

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
  const latest = new Map(verdicts.map((verdict) => [verdict.type, verdict]));
  let conditions = stored?.conditions ?? [];
  for (const { holds, ...verdict } of latest.values()) {
    const before = conditions.find(({ type }) => type === verdict.type);
    const wanted = { ...before, ...verdict, status: holds ? 'True' : 'False' };
    conditions = setCondition(conditions, wanted, now);
  }
  const status = { desiredReplicas: 0, ...stored, ...fields, conditions };
  return deepEqual(meaningOf(status), meaningOf(stored)) ? undefined : status;
}

/** The server respells quantities, and leaves out empty lists and a `currentReplicas` of zero. */
function meaningOf(status: Status | undefined): unknown {
  return {
    ...status,
    currentReplicas: status?.currentReplicas ?? 0,
    currentMetrics: (status?.currentMetrics ?? []).map((metric) =>
      Object.entries(metric)
        .sort(([a], [b]) => (a < b ? -1 : 1))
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
