interface Line<T> {
  running?: Promise<T>;
  next?: Promise<T>;
}

/**
 * Lets callers share a live read and still treat it as evidence: each gets the answer of a read that
 * began after it asked. For one key, at most one read runs and one waits.
 */
export function shareReads<T, Key = void>(
  read: (key: Key) => Promise<T>,
): (key: Key) => Promise<T> {
  const lines = new Map<Key, Line<T>>();
  return (key) => {
    const line = lines.get(key) ?? {};
    lines.set(key, line);
    const begin = async (): Promise<T> => {
      line.running = line.next;
      line.next = undefined;
      try {
        return await read(key);
      } finally {
        if (!lines.get(key)?.next) lines.delete(key);
      }
    };
    return (line.next ??= Promise.resolve(line.running).then(begin, begin));
  };
}
