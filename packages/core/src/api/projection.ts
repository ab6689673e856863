import type { BaseMeta, ProjectionMark } from './model.js';

/** `a.b[type=X].c` is the steps a, b, c. `a.b[some.key]` is a, b, some.key. */
type Steps<Path extends string> = Path extends `${infer A}[${string}=${string}]${infer B}`
  ? Steps<`${A}${B}`>
  : Path extends `${infer A}[${infer Key}]`
    ? [...Steps<A>, Key]
    : Path extends `${infer A}.${infer B}`
      ? [A, ...Steps<B>]
      : [Path extends `${infer Name}?` ? Name : Path];

type After<S, Step> = S extends [Step, ...infer Rest extends string[]] ? Rest : never;

type Picked<T, S extends string[]> = [] extends S
  ? T
  : T extends readonly (infer Item)[]
    ? readonly Picked<Item, S>[]
    : T extends object
      ? string extends keyof T
        ? { readonly [K in S[0]]?: T[keyof T] }
        : { readonly [K in keyof T as K extends S[0] ? K : never]: Picked<T[K], After<S, K>> }
      : T;

type Exists<T, S> = S extends [infer Step, ...infer Rest]
  ? T extends readonly (infer Item)[]
    ? Exists<Item, S>
    : Step extends keyof T
      ? Exists<NonNullable<T[Step]>, Rest>
      : false
  : true;

/** `Path` itself if `T` has such a field, and otherwise a type that makes the error readable. */
export type FieldPath<T, Path extends string> = Path extends unknown
  ? Exists<T, Steps<Path>> extends true
    ? Path
    : `no such field: ${Path}`
  : never;

/** The fields of `T` at `Path`, and the base metadata. */
export type Projected<T, Path extends string> = Picked<T, Steps<Path>> &
  ProjectionMark<T> & { readonly metadata: BaseMeta };
