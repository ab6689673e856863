import { isRecord } from '../api/values.js';
import { jsonCodec } from '../codec/json-codec.js';
import { streamBody } from './body.js';
import { ApiError } from './errors.js';
import { namedSelector } from './paths.js';
import type { Rest, RestRequest } from './rest.js';

/** An object outside the core group, which is all that an aggregated API can serve. */
const OBJECT_PATH = /^(\/apis\/[^/]+\/[^/]+\/(?:namespaces\/[^/]+\/)?[^/]+)\/([^/]+)$/;
/** A collection or an object outside the core group. */
const RESOURCE_PATH = /^\/apis\/([^/]+)\/([^/]+)\/(?:namespaces\/[^/]+\/)?([^/]+)(?:\/[^/]+)?$/;
/** All that the apiserver says of a group, or of a resource in one, that it does not serve. */
const UNSERVED = /(404 page not found|could not find the requested resource)$/;

/** The same refusal, saying what to install if it is for a resource that the server does not serve. */
export function withAdvice({ path }: RestRequest, error: unknown): unknown {
  if (!(error instanceof ApiError) || error.code !== 404 || error.details.name) return error;
  const [, group, version = '', plural = ''] = RESOURCE_PATH.exec(path) ?? [];
  // The paths of the metrics APIs name metrics, and an adapter serves them.
  if (!group || group.endsWith('metrics.k8s.io') || !UNSERVED.test(error.message)) return error;
  const remedy = isBuiltIn(group)
    ? 'it needs another version of Kubernetes, or --runtime-config on the apiserver'
    : `install the CustomResourceDefinition ${plural}.${group}, with that version`;
  error.message = `the server does not serve ${plural}.${group} at ${version}: ${remedy}`;
  return error;
}

/** Some custom groups end in k8s.io too, such as gateway.networking.k8s.io. */
function isBuiltIn(group: string): boolean {
  return /^(\w+|(\w+|rbac\.authorization|\w+\.apiserver)\.k8s\.io)$/.test(group);
}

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
