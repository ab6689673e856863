import type { KubeObject, Whole } from './model.js';
import type { FieldPath, Projected } from './projection.js';
import { EVERYTHING, shapeOf, union, type Shape } from './shape.js';

/** How the API names a kind of object. */
export interface ResourceNames {
  /** Empty for the core group. */
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

/** A resource and the fields of it that are read. `T` is the type of what is then seen. */
export interface View<T extends KubeObject = KubeObject> extends ResourceNames {
  /** Such as `apps/v1`. */
  readonly apiVersion: string;
  /** Such as `deployments.apps`. It is the same at every version. */
  readonly id: string;
  readonly shape: Shape;
  /** Carries the type. It never has a value. */
  readonly type?: T;
}

/** A kind of object. As a view it keeps every field. */
export interface Resource<T extends KubeObject = Whole<unknown>> extends View<T> {
  /**
   * A view of some fields, plus name, namespace, uid, resourceVersion, deletionTimestamp,
   * ownerReferences and finalizers. Paths pass through lists (`spec.containers.name`), can filter
   * them (`status.conditions[type=Ready].status`) and can name one key (`metadata.labels[a.io/b]`).
   * A field that ends in `?` (`spec.volumes.name?`) is there only beside another selected field.
   */
  select<const Path extends string = never>(
    ...paths: (Path & FieldPath<T, Path>)[] | FieldPath<T, Path>[]
  ): View<Projected<T, Path>>;
}

/** What `create` also takes for a resource whose objects have fields that the server fills in. */
export interface Drafted<D> {
  /** Carries the type. It never has a value. */
  readonly draft?: D;
}

/** The type of the objects in a view: `ObjectOf<typeof Pods>`. */
export type ObjectOf<V> = V extends View<infer T> ? T : never;

const BASE_PATHS = [
  'name',
  'namespace',
  'uid',
  'resourceVersion',
  'deletionTimestamp',
  'ownerReferences',
  'finalizers',
].map((field) => `metadata.${field}`);
const BASE = shapeOf(BASE_PATHS);

/** Declares a kind. `Body` is its type without apiVersion, kind and metadata: wrap it in `DeepReadonly`. */
export function defineResource<Body = unknown>(names: ResourceNames): Resource<Whole<Body>> {
  const { group, version, kind, plural, namespaced } = names;
  const identity = {
    group,
    version,
    kind,
    plural,
    namespaced,
    apiVersion: group === '' ? version : `${group}/${version}`,
    id: group === '' ? plural : `${plural}.${group}`,
  };
  return {
    ...identity,
    shape: EVERYTHING,
    select: (...paths) => ({
      ...identity,
      shape: paths.length > 0 ? union(BASE, shapeOf(paths)) : BASE,
    }),
  };
}

/** The API group in an `apiVersion`. */
export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}
