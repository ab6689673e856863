import type { Model } from './model.js';

/** An entry of a node's `spec.taints`. */
export type Taint = Model<'V1Taint'>;
/** An entry of a pod's `spec.tolerations`. */
export type Toleration = Model<'V1Toleration'>;

/** Whether one toleration covers a taint, of a node or a device. An empty key or effect stands for any. */
export function toleratesTaint(
  { key, effect, operator = '', value = '' }: Toleration,
  taint: Taint,
): boolean {
  if ((effect && effect !== taint.effect) || (key && key !== taint.key)) return false;
  if (operator === 'Exists') return true;
  return (operator === '' || operator === 'Equal') && value === (taint.value ?? '');
}

/** The first taint that no toleration covers. Only those with one of `effects` count: by default, those that keep a new pod off. */
export function untoleratedTaint<T extends Taint>(
  taints: readonly T[] | undefined,
  tolerations: readonly Toleration[] | undefined,
  effects: readonly string[] = ['NoSchedule', 'NoExecute'],
): T | undefined {
  return taints?.find(
    (taint) =>
      effects.includes(taint.effect) && !tolerations?.some((one) => toleratesTaint(one, taint)),
  );
}
