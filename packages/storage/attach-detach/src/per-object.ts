/** Derives something once for each version of a cached object. An object may have thousands of volumes, and each asks about it. */
export function perObject<T extends object, V extends object>(
  derive: (object: T) => V,
): (object: T) => V {
  const derived = new WeakMap<T, V>();
  return (object) => {
    const value = derived.get(object) ?? derive(object);
    derived.set(object, value);
    return value;
  };
}
