interface WithConditions<C> {
  readonly status?: { readonly conditions?: readonly C[] };
}

/** The condition of the given type in an object's status. */
export function conditionOf<C extends { readonly type: string }>(
  object: WithConditions<C>,
  type: string,
): C | undefined {
  return object.status?.conditions?.find((condition) => condition.type === type);
}

/** Whether a pod's or node's `Ready` condition is true. */
export function isReady(
  object: WithConditions<{ readonly type: string; readonly status: string }>,
): boolean {
  return conditionOf(object, 'Ready')?.status === 'True';
}

/** Whether a pod has reached a phase that it never leaves. */
export function isFinished(pod: { readonly status?: { readonly phase?: string } }): boolean {
  return pod.status?.phase === 'Succeeded' || pod.status?.phase === 'Failed';
}
