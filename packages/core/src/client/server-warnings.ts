import { LRUCache } from 'lru-cache';
import type { Logger } from '../telemetry/logger.js';

const MOST_REMEMBERED = 1000;
/** Node joins repeated headers with commas. */
const WARNING = /299 \S+ "((?:[^"\\]|\\.)*)"/g;
const DROPPED_FIELD = /^(unknown|duplicate) field "/;
const SECRETS = /^\/api\/v1\/(namespaces\/[^/]+\/)?secrets(\/|$)/;

/** Hears the `Warning` headers of an answer. */
export type WarningListener = (
  header: string | readonly string[],
  request: { readonly method?: string; readonly path: string },
) => void;

/** Logs each text once. A field that the server dropped is a fault of the program, and the rest is advice. */
export function warningLog(logger: Logger): WarningListener {
  const logged = new LRUCache<string, true>({ max: MOST_REMEMBERED });
  return (header, { method = 'GET', path }) => {
    for (const [, quoted = ''] of String(header).matchAll(WARNING)) {
      // Node reads a header as Latin-1, and the server writes UTF-8.
      const text = Buffer.from(quoted.replace(/\\(.)/g, '$1'), 'latin1').toString();
      if (logged.get(text)) continue;
      logged.set(text, true);
      const isDropped = DROPPED_FIELD.test(text);
      const warning =
        SECRETS.test(path) && !isDropped ? 'withheld, as it may quote a Secret' : text;
      logger[isDropped ? 'warn' : 'info']({ warning, method, path }, 'The server warns');
    }
  };
}
