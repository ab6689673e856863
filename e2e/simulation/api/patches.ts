import { deepEqual, isRecord } from '@kcm/core';
import { NotModelled, Refusal } from './refusal.js';
import type { Fields } from './store.js';

/** The lists that a strategic patch merges, by the key of their items. Others are replaced. */
const MERGE_KEYS: Partial<Record<string, string>> = {
  conditions: 'type',
  containers: 'name',
  ownerReferences: 'uid',
  volumes: 'name',
};

/** A merge patch, or a strategic one. Neither argument is changed. */
export function merged(target: unknown, patch: unknown, isStrategic = false): unknown {
  if (!isRecord(patch)) return patch;
  const result: Fields = isRecord(target) ? { ...target } : {};
  for (const [field, value] of Object.entries(patch)) {
    if (isStrategic && field.startsWith('$')) throw new NotModelled(`the directive ${field}`);
    const key = isStrategic && Array.isArray(value) && MERGE_KEYS[field];
    if (value === null) Reflect.deleteProperty(result, field);
    else if (key) result[field] = mergedList((result[field] ?? []) as Fields[], value, key);
    else result[field] = merged(result[field], value, isStrategic);
  }
  return result;
}

function mergedList(items: Fields[], patches: Fields[], key: string): unknown[] {
  const like = (item: Fields) => (other: Fields) => other[key] === item[key];
  const added = patches.filter((patch) => !items.some(like(patch)));
  return [
    ...added.map((patch) => merged({}, patch, true)),
    ...items.map((item) => merged(item, patches.find(like(item)) ?? {}, true)),
  ];
}

/** A server-side apply by an object's only applier: what it no longer names is removed. */
export function applied(target: unknown, last: unknown, next: unknown): unknown {
  const removals = (old: unknown, now: unknown): Fields =>
    Object.fromEntries(
      Object.entries(isRecord(old) ? old : {}).flatMap(([field, value]): [string, unknown][] => {
        const kept = isRecord(now) ? now[field] : undefined;
        if (kept === undefined) return [[field, null]];
        return isRecord(value) ? [[field, removals(value, kept)]] : [];
      }),
    );
  return merged(merged(target, removals(last, next)), next);
}

export interface Operation {
  readonly op: string;
  readonly path: string;
  readonly value?: unknown;
}

/** A JSON patch in the apiserver's dialect, where an absent field passes a test for null. */
export function jsonPatched(target: object, operations: readonly Operation[]): unknown {
  const result: unknown = JSON.parse(JSON.stringify(target));
  for (const { op, path, value } of operations) {
    const keys = path.split('/').map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
    const last = keys.pop()!;
    const parent = keys.slice(1).reduce((at, key) => (at as Fields | undefined)?.[key], result);
    if (!parent || typeof parent !== 'object' || !operate(parent as Fields, last, op, value)) {
      throw new Refusal(422, 'Invalid', 'the server rejected our request');
    }
  }
  return result;
}

/** Returns whether the operation applied. */
function operate(parent: Fields, key: string, op: string, value: unknown): boolean {
  if (op === 'test') return deepEqual(parent[key] ?? null, value);
  if (!['add', 'replace', 'remove'].includes(op)) throw new NotModelled(`the operation ${op}`);
  if (Array.isArray(parent)) {
    const index = key === '-' ? parent.length : Number(key);
    if (index > parent.length - Number(op !== 'add')) return false;
    parent.splice(index, Number(op !== 'add'), ...(op === 'remove' ? [] : [value]));
  } else if (op !== 'remove') parent[key] = value;
  else return key in parent && Reflect.deleteProperty(parent, key);
  return true;
}
