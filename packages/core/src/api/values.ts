/** Whether it is an object, and neither null nor a list. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Looks up a label or annotation. Plain indexing would find `constructor` on every map. */
export function own<V>(
  map: Readonly<Partial<Record<string, V>>> | undefined,
  key: string,
): V | undefined {
  return map !== undefined && Object.hasOwn(map, key) ? map[key] : undefined;
}

// A custom resource may nest 10,000 deep, which is more than the stack holds, so nothing here recurses.

/** Equality of JSON values. Key order does not matter, and `undefined` is the same as absent. */
export function deepEqual(left: unknown, right: unknown): boolean {
  if (left === right) return true;
  if (typeof left !== 'object') return false;
  const pairs = [left, right];
  while (pairs.length > 0) {
    const b = pairs.pop();
    const a = pairs.pop();
    if (Array.isArray(a)) {
      if (!Array.isArray(b) || a.length !== b.length) return false;
      for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) pairs.push(a[i], b[i]);
    } else if (isRecord(a) && isRecord(b)) {
      for (const key in a) if (a[key] !== own(b, key)) pairs.push(a[key], own(b, key));
      for (const key in b) if (b[key] !== undefined && !Object.hasOwn(a, key)) return false;
    } else return false;
  }
  return true;
}

/** Calls `visit` with every object and list in `root`. It may edit them, or return false to skip their contents. */
export function forEachContainer(
  root: unknown,
  visit: (container: Record<string, unknown>) => unknown,
): void {
  const pending = [root];
  while (pending.length > 0) {
    const value = pending.pop();
    if (typeof value !== 'object' || value === null) continue;
    if (visit(value as Record<string, unknown>) === false) continue;
    for (const item of Object.values(value)) pending.push(item);
  }
}

export function deepFreeze(value: unknown): void {
  forEachContainer(value, (container) => !Object.isFrozen(container) && Object.freeze(container));
}
