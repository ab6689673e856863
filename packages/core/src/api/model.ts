import type * as models from '@kubernetes/client-node/dist/gen/models/all.js';

type Models = typeof models;

/** client-node's classes as they are on the wire: times are text, and `_default` is `default`. */
type Wire<T> = T extends Date
  ? string
  : T extends readonly (infer Item)[]
    ? readonly Wire<Item>[]
    : T extends object
      ? { readonly [K in keyof T as K extends `_${infer Name}` ? Name : K]: Wire<T[K]> }
      : T;

/** Any type of the Kubernetes API by its OpenAPI name, such as `Model<'V1Container'>`. */
export type Model<Name extends keyof Models> = Models[Name] extends new () => infer Instance
  ? Wire<Instance>
  : never;

/** An entry of `metadata.ownerReferences`. */
export type OwnerReference = Model<'V1OwnerReference'>;

/** The metadata that every view of an object has. */
export interface BaseMeta {
  readonly name: string;
  readonly namespace?: string;
  readonly uid: string;
  readonly resourceVersion: string;
  readonly deletionTimestamp?: string;
  readonly ownerReferences?: readonly OwnerReference[];
  readonly finalizers?: readonly string[];
}

/** The metadata of a whole object. `managedFields` are not kept. */
export interface ObjectMeta
  extends BaseMeta, Omit<Model<'V1ObjectMeta'>, keyof BaseMeta | 'managedFields'> {}

/** Any stored object, whole or projected. */
export interface KubeObject {
  readonly metadata: BaseMeta;
}

declare const projected: unique symbol;
declare const projectedFrom: unique symbol;

/** Marks a projection of `Kind`, for the type checker alone. */
export interface ProjectionMark<Kind = object> {
  readonly [projected]?: true;
  /** With `object`, projections of two kinds can still stand in for each other. */
  readonly [projectedFrom]?: Kind | object;
}

/** An object with every field that the server sent. Only these may be PUT. */
export interface WholeObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: ObjectMeta;
  readonly [projected]?: never;
}

/** A whole object whose other fields are `Body`. */
export type Whole<Body> = WholeObject & Omit<Body, keyof WholeObject>;

/** `T` with nothing in it that can be assigned to, as a cached object must be treated. */
export type DeepReadonly<T> = unknown extends T
  ? T
  : { readonly [K in keyof T]: DeepReadonly<T[K]> };

/** An object that is yet to be created. */
export type Draft<T> = Omit<T, keyof WholeObject> & { readonly metadata: Partial<ObjectMeta> };

type SomeOf<T> = T extends readonly (infer Item)[]
  ? readonly SomeOf<Item>[]
  : T extends object
    ? { readonly [K in keyof T]?: SomeOf<T[K]> }
    : T;

/** The fields of an object that one manager has an opinion on, for a server-side apply. */
export type Applied<T> = {
  readonly [K in keyof Omit<T, keyof WholeObject>]?: SomeOf<T[K]>;
} & {
  readonly metadata: Partial<ObjectMeta> & ObjectName;
};

/** Where an object lives. The `metadata` of any object is one. */
export interface ObjectName {
  readonly namespace?: string;
  readonly name: string;
}
