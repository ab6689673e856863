import { z } from 'zod';
import type { Model } from '../api/model.js';
import type { Condition } from '../api/set-condition.js';

/** A CEL expression that the apiserver checks, as in `{ rule: 'self.min <= self.max', message }`. */
export type ValidationRule = Model<'V1ValidationRule'>;

/** The same schema, with CEL rules in which `self` is its value. */
export function withRules<S extends z.ZodType>(schema: S, ...rules: readonly ValidationRule[]): S {
  // zod lets the metadata of a derived schema replace its parent's, so each call has a key of its own.
  const key = `${RULES}${JSON.stringify(rules)}`;
  return schema.meta({ ...schema.meta(), [key]: rules });
}

/** @internal The start of each key under which `withRules` keeps its rules. */
export const RULES = 'x-kubernetes-validations';

/** A list whose items are told apart by these fields, so that several managers can each apply their own. */
export function listMap<S extends z.ZodObject>(
  item: S,
  ...keys: readonly [keyof z.output<S> & string, ...(keyof z.output<S> & string)[]]
): z.ZodArray<S> {
  return z
    .array(item)
    .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': keys });
}

/** The usual list of conditions, as `setCondition` keeps it. */
export function conditions(): z.ZodArray<z.ZodType<Condition, Condition>> {
  const condition = z.object({
    type: z.string().max(316),
    status: z.enum(['True', 'False', 'Unknown']),
    reason: z.string().max(1024).optional(),
    message: z.string().max(32768).optional(),
    observedGeneration: z.int().min(0).optional(),
    lastTransitionTime: z.iso.datetime().optional(),
  });
  return listMap(condition, 'type');
}

/** A whole number or a text, such as a port or its name, or a quantity. */
export function intOrString(): z.ZodType<number | string, number | string> {
  return z.union([z.int(), z.string()]);
}

/** An object that the server stores unchecked, with a type that you vouch for: `preserved<Model<'V1Affinity'>>()`. */
export function preserved<T extends object = Record<string, unknown>>(): z.ZodType<T, T> {
  return z.looseObject({}) as unknown as z.ZodType<T, T>;
}
