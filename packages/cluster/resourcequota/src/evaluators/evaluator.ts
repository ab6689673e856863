import type { KubeObject, Model, View } from '@kcm/core';
import type { Amounts } from '../amounts.js';

export type Scope = Model<'V1ScopedResourceSelectorRequirement'>;

/** What one kind's objects cost beyond `count/<resource>`. It must agree with admission, or the two will fight. */
export interface Evaluator<T extends KubeObject = KubeObject> {
  /** The fields that it reads. */
  readonly view: View<T>;
  /** Whether this name in a quota limits the kind. */
  counts(name: string): boolean;
  chargeOf(object: T, now: number): Amounts;
  /** Default: a quota with scopes counts none of the kind. */
  isInScope?(object: T, scope: Scope): boolean;
  /** A time after which the charge is less, though the object has not changed. */
  expiryOf?(object: T): number | undefined;
}

/** Whether a scope selects any of an object's classes. One without a class is only `NotIn` or `DoesNotExist`. */
export function selectsClass(
  { operator, values = [] }: Scope,
  classes: readonly (string | undefined)[],
): boolean {
  const named = classes.filter((name): name is string => Boolean(name));
  if (named.length === 0) return operator === 'NotIn' || operator === 'DoesNotExist';
  if (operator === 'In') return named.some((name) => values.includes(name));
  if (operator === 'NotIn') return named.some((name) => !values.includes(name));
  return operator === 'Exists';
}
