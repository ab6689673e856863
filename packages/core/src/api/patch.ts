import type { ProjectionMark, WholeObject } from './model.js';

/**
 * `Changes` itself if it fits the kind of `T`, and otherwise a type that makes the error readable.
 * A projection may be patched in any field of its kind. Nothing is checked where the kind's fields
 * are not known, or for a subresource other than `status`, which has a type of its own.
 */
export type Patch<T, Changes, Subresource = 'status'> = [Subresource] extends ['status']
  ? BodyKeys<KindOf<T>> extends never
    ? Changes
    : Changes extends readonly unknown[]
      ? Changes
      : NoInfer<Fitted<Changes, KindOf<T> & { metadata: { managedFields?: unknown } }>>
  : Changes;

type BodyKeys<Kind> = Kind extends unknown ? Exclude<keyof Kind, keyof WholeObject> : never;

type KindOf<T> = T extends WholeObject
  ? T
  : T extends ProjectionMark<infer Kind>
    ? Extract<Kind, WholeObject>
    : never;

/** `null` removes a field, and a key such as `$patch` steers a strategic merge. */
type Fitted<C, T> = unknown extends C | T
  ? C
  : C extends null | undefined | bigint | { toJSON(): unknown }
    ? C
    : C extends readonly (infer Item)[]
      ? T extends readonly (infer Wanted)[]
        ? readonly Fitted<Item, Wanted>[]
        : T
      : C extends object
        ? T extends object
          ? [keyof T] extends [never]
            ? C
            : { [K in keyof C]: FittedField<C[K], T, K> }
          : T
        : T extends string
          ? string
          : T;

type FittedField<C, T, K> = K extends keyof T
  ? Fitted<C, T[K]>
  : string extends K
    ? C
    : K extends `$${string}`
      ? C
      : `no such field: ${K & string}`;

/** Has the compiler take `Fields` from a view's objects. Of a type parameter it takes the constraint, so generic code is not held up. */
export interface WithFields<Fields> {
  readonly type?: { readonly [K in keyof Fields]: Fields[K] };
}
