import { isRecord } from '../api/values.js';
import { jsonCodec } from '../codec/json-codec.js';
import { streamBody } from './body.js';
import { ApiError } from './errors.js';
import { namedSelector } from './paths.js';
import type { Rest, RestRequest } from './rest.js';

/** An object outside the core group, which is all that an aggregated API can serve. */
const OBJECT_PATH = /^(\/apis\/[^/]+\/[^/]+\/(?:namespaces\/[^/]+\/)?[^/]+)\/([^/]+)$/;

/**
 * An aggregated API's 404 may name no object, and then looks like that of a path which is not
 * served. A list that lacks the object tells them apart. Resolves to the error that `isAbsent`
 * accepts if so, and otherwise to `error` itself.
 */
export async function withAbsenceConfirmed(
  rest: Rest,
  { path: objectPath, signal, timeoutMs, background }: RestRequest,
  error: unknown,
): Promise<unknown> {
  if (!(error instanceof ApiError) || error.code !== 404 || error.details.name) return error;
  const [, path, escapedName] = OBJECT_PATH.exec(objectPath) ?? [];
  if (path === undefined || escapedName === undefined) return error;
  const name = decodeURIComponent(escapedName);

  const lacksIt = (fieldSelector?: string): Promise<boolean> =>
    rest.stream(
      { path, query: { fieldSelector }, signal, timeoutMs, background },
      async ({ body }) => {
        const found: unknown[] = [];
        const meta = await streamBody(body, jsonCodec(false).list(), (item) => {
          const isAnother =
            isRecord(item) && isRecord(item.metadata) && item.metadata.name !== name;
          if (!isAnother) found.push(item);
        });
        return found.length === 0 && !meta.continue;
      },
    );
  const isAbsent = await lacksIt(namedSelector(name))
    // Not every server has field selectors.
    .catch((refusal: unknown) => refusal instanceof ApiError && refusal.code === 400 && lacksIt())
    .catch(() => false);
  const status = { reason: 'NotFound', message: error.message, details: { name } };
  return isAbsent ? new ApiError(404, status) : error;
}
