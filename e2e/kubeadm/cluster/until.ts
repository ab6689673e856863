import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '@kcm/envtest';

export const PATIENCE_MS = 10 * 60_000;

/** Waits until `check` stops throwing. It asks about once a second, since most checks start kubectl. */
export function until<T>(check: () => T | Promise<T>): Promise<Exclude<T, false>> {
  const slowly = (): Promise<T> =>
    Promise.resolve()
      .then(check)
      .catch(async (error: unknown) => {
        await sleep(1000);
        throw error;
      });
  return eventually(slowly, { timeoutMs: PATIENCE_MS });
}
