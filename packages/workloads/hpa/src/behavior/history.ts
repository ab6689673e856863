/** A number of replicas, or a change in it, at a moment of the monotonic clock. */
export interface Dated {
  readonly at: number;
  readonly replicas: number;
}

/** What an autoscaler remembers of the present term of leadership. */
export interface History {
  /** The size that it found. That stands in for whatever an earlier leader had recommended. */
  readonly found?: Dated;
  readonly recommendations: readonly Dated[];
  readonly changes: readonly Dated[];
}

export function startHistory(found: Dated): History {
  return { found, recommendations: [], changes: [] };
}

/** The numbers that are less than `spanMs` old. */
export function recent(entries: readonly Dated[], now: number, spanMs: number): number[] {
  return entries.filter(({ at }) => at > now - spanMs).map(({ replicas }) => replicas);
}

/** Adds a recommendation. Of equal ones only the last matters, and none older than `keepMs`. */
export function withRecommendation(history: History, entry: Dated, keepMs: number): History {
  const kept = history.recommendations.filter(
    ({ at, replicas }) => at > entry.at - keepMs && replicas !== entry.replicas,
  );
  return { ...history, recommendations: [...kept, entry] };
}

export function withChange(history: History, entry: Dated, keepMs: number): History {
  const kept = history.changes.filter(({ at }) => at > entry.at - keepMs);
  return { ...history, changes: [...kept, entry] };
}
