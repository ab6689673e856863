import { unwatchFile, watchFile } from 'node:fs';
import { messageOf, onAbort, type Logger } from '@kcm/core';

const POLL_MS = 1000;

/** What the parts of the server that follow files and ConfigMaps share. */
export interface Reloading {
  readonly logger: Logger;
  readonly signal: AbortSignal;
  readonly onChange: () => void;
}

/**
 * Loads a value now, and again when any of its files changes. A later failure keeps the last value:
 * a certificate and its key are not replaced at the same instant.
 */
export async function reloaded<T>(
  files: readonly string[],
  load: () => Promise<T>,
  { logger, signal, onChange }: Reloading,
): Promise<() => T> {
  let value = await load();
  const reload = async (): Promise<void> => {
    try {
      value = await load();
      onChange();
      logger.info({ files }, 'Reloaded certificates');
    } catch (error) {
      logger.warn(
        { files, error: messageOf(error) },
        'Keeping the certificates that were loaded before',
      );
    }
  };
  let last = Promise.resolve();
  const listener = (): void => {
    last = last.then(reload);
  };
  for (const file of files) {
    // Polling follows the symbolic links that the kubelet swaps in a mounted Secret.
    watchFile(file, { interval: POLL_MS, persistent: false }, listener);
    onAbort(signal, () => {
      unwatchFile(file, listener);
    });
  }
  return () => value;
}
