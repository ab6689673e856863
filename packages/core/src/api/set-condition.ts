import { timestamp } from '../time/timestamp.js';

/** What the conditions of every kind have. */
export interface Condition {
  readonly type: string;
  readonly status: string;
  readonly reason?: string;
  readonly message?: string;
  readonly observedGeneration?: number;
  readonly lastTransitionTime?: string;
}

/** For kinds whose conditions depart from the usual. */
export interface SetConditionOptions {
  /** A second time that the kind has, which is set whenever the condition is rewritten. */
  readonly stamp?: 'lastUpdateTime' | 'lastProbeTime' | 'lastHeartbeatTime';
  /**
   * What is worth a rewrite. `reason` is a new status or reason, for a message that differs each
   * time and would cost a write. Default: `change`, which also takes in message and observedGeneration.
   */
  readonly rewriteOn?: 'change' | 'reason' | 'always';
  /** Moves a rewritten condition to the end, as Deployments and ReplicaSets do. Default: it stays in place. */
  readonly movesToEnd?: boolean;
}

const COMPARED = {
  reason: ['status', 'reason'],
  change: ['status', 'reason', 'message', 'observedGeneration'],
} as const;

/**
 * The conditions with `wanted` among them, or the very same list if it already says so.
 * `lastTransitionTime` moves only with the status.
 * @param now Milliseconds since the epoch, or a time as the API writes it.
 */
export function setCondition<C extends Condition = Condition>(
  conditions: readonly C[] | undefined,
  wanted: NoInfer<Omit<C, 'lastTransitionTime'>> & Condition,
  now: number | string,
  { stamp, rewriteOn = 'change', movesToEnd = false }: SetConditionOptions = {},
): readonly C[] {
  const list = conditions ?? [];
  const known = list.find(({ type }) => type === wanted.type);
  const isSaid =
    known &&
    rewriteOn !== 'always' &&
    COMPARED[rewriteOn].every((field) => isSame(known[field], wanted[field]));
  if (isSaid) return list;
  const time = typeof now === 'string' ? now : timestamp(now);
  const since = known?.status === wanted.status ? known.lastTransitionTime : undefined;
  const times = { ...(stamp && { [stamp]: time }), lastTransitionTime: since ?? time };
  const next = { ...wanted, ...times } as unknown as C;
  if (known && !movesToEnd) return list.map((one) => (one === known ? next : one));
  return [...removeCondition(list, wanted.type), next];
}

/** The conditions without those of this type, or the very same list if it has none. */
export function removeCondition<C extends Pick<Condition, 'type'>>(
  conditions: readonly C[] | undefined,
  type: string,
): readonly C[] {
  const others = conditions?.filter((condition) => condition.type !== type) ?? [];
  return others.length === conditions?.length ? conditions : others;
}

/** The server leaves out an empty text and a zero. */
function isSame(a: string | number | undefined, b: string | number | undefined): boolean {
  return a === b || (!a && !b);
}
