import { deepEqual, forEachContainer, isRecord } from './values.js';

/** Which parts of a value are kept. Lists are transparent: a shape applies to each item. */
export interface Shape {
  /** Absent when the whole value is kept. */
  readonly fields?: ReadonlyMap<string, Shape>;
  /** Keeps only the list items whose `field` has one of `values`. */
  readonly where?: { readonly field: string; readonly values: readonly string[] };
  /** Kept only beside some other field that is not incidental. */
  readonly isIncidental?: boolean;
}

export const EVERYTHING: Shape = {};

const STEP = /^(\w+)(?:\[(?:(\w+)=([^\]]+)|([^\]=]+))\])?(?:\.(?=\w)|(?=\?$)|$)/;

/** The shape that keeps the given paths. */
export function shapeOf(paths: readonly string[]): Shape {
  return paths.map((path) => shapeOfPath(path, path)).reduce(union);
}

function shapeOfPath(rest: string, path: string): Shape {
  if (rest === '') return EVERYTHING;
  if (rest === '?') return { isIncidental: true };
  const [step, name, field, value, key] = STEP.exec(rest) ?? [];
  if (step === undefined || name === undefined) {
    throw new TypeError(`${JSON.stringify(path)} is not a field path`);
  }
  let inner = shapeOfPath(rest.slice(step.length), path);
  if (key !== undefined) inner = only(key, inner);
  if (field !== undefined && value !== undefined) {
    inner = { ...union(inner, only(field, EVERYTHING)), where: { field, values: [value] } };
  }
  return only(name, inner);
}

function only(name: string, inner: Shape): Shape {
  return { fields: new Map([[name, inner]]) };
}

/** The shape that keeps whatever either keeps. */
export function union(a: Shape, b: Shape): Shape {
  const where =
    a.where && a.where.field === b.where?.field
      ? { field: a.where.field, values: [...new Set([...a.where.values, ...b.where.values])] }
      : undefined;
  if (!a.fields || !b.fields) return { where, isIncidental: a.isIncidental && b.isIncidental };
  const fields = new Map(a.fields);
  for (const [name, inner] of b.fields) {
    const known = fields.get(name);
    fields.set(name, known ? union(known, inner) : inner);
  }
  return { fields, where };
}

/** Whether `wide` keeps everything that `narrow` does. */
export function covers(wide: Shape, narrow: Shape): boolean {
  const { where, fields } = wide;
  if (wide.isIncidental && !narrow.isIncidental) return false;
  if (where) {
    if (where.field !== narrow.where?.field) return false;
    if (!narrow.where.values.every((value) => where.values.includes(value))) return false;
  }
  if (!fields) return true;
  if (!narrow.fields) return false;
  return [...narrow.fields].every(([name, inner]) => {
    const kept = fields.get(name);
    return kept !== undefined && covers(kept, inner);
  });
}

/** Whether it keeps some field only beside another. */
export function hasIncidentals({ isIncidental = false, fields }: Shape): boolean {
  return isIncidental || [...(fields?.values() ?? [])].some(hasIncidentals);
}

/** A path passes through no more lists than this. A custom resource may nest more than the stack holds. */
const MOST_LISTS = 64;

/** What `shape` keeps of a value that was just parsed, and that nothing else holds. A null field is absent. */
export function project(shape: Shape, value: unknown, lists = 0): unknown {
  if (!shape.fields) return withoutNulls(shape.where ? itemsIn(shape, value) : value);
  if (Array.isArray(value)) {
    if (lists >= MOST_LISTS) return [];
    return itemsIn(shape, value).map((item) => project(shape, item, lists + 1));
  }
  if (!isRecord(value)) return value;
  const kept: Record<string, unknown> = {};
  let isWanted = false;
  for (const [name, inner] of shape.fields) {
    const field = value[name];
    if (field == null || !Object.hasOwn(value, name)) continue;
    kept[name] = project(inner, field, lists);
    isWanted ||= !inner.isIncidental;
  }
  return isWanted ? kept : {};
}

function withoutNulls(value: unknown): unknown {
  if (typeof value !== 'object') return value;
  forEachContainer(value, (container) => {
    if (Array.isArray(container)) return;
    for (const key in container)
      if (container[key] === null) Reflect.deleteProperty(container, key);
  });
  return value;
}

/** Whether two values agree on everything that `shape` keeps. */
export function agree(shape: Shape, a: unknown, b: unknown, lists = 0): boolean {
  if (a === b) return true;
  if (!shape.fields && !shape.where) return deepEqual(a, b);
  // A list or map that another controller's field brought into being is no change to this one.
  if (Array.isArray(a) || Array.isArray(b)) {
    if (lists >= MOST_LISTS) return true;
    const left = itemsIn(shape, a);
    const right = itemsIn(shape, b);
    return (
      left.length === right.length &&
      left.every((item, i) => agree(shape, item, right[i], lists + 1))
    );
  }
  if (!shape.fields) return deepEqual(a, b);
  for (const [name, inner] of shape.fields) {
    if (!agree(inner, fieldOf(a, name), fieldOf(b, name), lists)) return false;
  }
  return true;
}

function fieldOf(value: unknown, name: string): unknown {
  return isRecord(value) && Object.hasOwn(value, name) ? value[name] : undefined;
}

function itemsIn({ where }: Shape, list: unknown): readonly unknown[] {
  if (!Array.isArray(list)) return [];
  if (!where) return list;
  return list.filter((item) => where.values.includes(fieldOf(item, where.field) as string));
}
