import { isTerminating, slowStart, type Api, type KubeObject } from '@kcm/core';

/**
 * Works on the items in order, in batches of 1, 2, 4 and so on, and stops after a batch with a
 * failure. That fails the reconcile only when it ends, so it holds up neither other work nor the
 * status. Resolves to whether all went well.
 */
export async function inBatches<T>(
  api: Api,
  items: readonly T[],
  work: (item: T) => Promise<unknown>,
): Promise<boolean> {
  let next = 0;
  try {
    await slowStart(items.length, () => work(items[next++] as T));
    return true;
  } catch (error) {
    api.failLater(error);
    return false;
  }
}

interface Versioned extends KubeObject {
  readonly metadata: KubeObject['metadata'] & { readonly generation?: number };
}

/** Whether an owner has since been edited or deleted. A burst takes many seconds, in which a mistake may be taken back. */
export function isOvertaken({ metadata }: Versioned, latest: Versioned | undefined): boolean {
  return (
    latest?.metadata.uid !== metadata.uid ||
    latest.metadata.generation !== metadata.generation ||
    isTerminating(latest)
  );
}
