import type { KubeObject } from '../api/model.js';
import type { View } from '../api/resource.js';
import { UnreadableObject, type ListMeta } from '../codec/codec.js';
import { acceptFor, codecFor, tryAsObject } from '../codec/negotiation.js';
import { streamBody } from './body.js';
import { ApiError } from './errors.js';
import { pathOf } from './paths.js';
import type { RequestPolicy, Rest } from './rest.js';

const PAGE_SIZE = 500;
const UNPAGED_TIMEOUT_MS = 600_000;

/** Which objects to list. Selectors are written as for kubectl. */
export interface ListOptions {
  /** Default: every namespace. */
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  /** Stop after one page of at most this many. Default: read every page. */
  readonly limit?: number;
  /** Fail if a page takes longer, without asking again. Default: 60 s, and three tries. */
  readonly timeoutMs?: number;
}

/** What a list says beside its items. */
export interface ListEnd {
  readonly resourceVersion: string;
  /** Whether `limit` left some out. */
  readonly more: boolean;
  /** How many it left out, when the server says. */
  readonly remaining?: number;
}

export interface PagesOptions extends ListOptions {
  readonly policy: RequestPolicy;
  /** Asks for everything in one answer, which has no continue token to expire. */
  readonly isUnpaged?: boolean;
  /** Called when a later page keeps getting a 429. It is asked for again when this resolves. */
  readonly onThrottled?: (error: ApiError) => Promise<void>;
  /** Default: such an object fails the list. */
  readonly onUnreadable?: (object: UnreadableObject) => void;
}

/** One consistent list, with each object handed over as it arrives. */
export async function readPages<T extends KubeObject>(
  rest: Rest,
  view: View<T>,
  options: PagesOptions,
  receive: (item: T) => void,
): Promise<ListEnd> {
  const { namespace, labelSelector, fieldSelector, limit, timeoutMs, isUnpaged } = options;
  const common = {
    ...options.policy,
    ...(isUnpaged && { timeoutMs: UNPAGED_TIMEOUT_MS }),
    ...(timeoutMs !== undefined && { timeoutMs, isDeadlineFinal: true }),
    path: pathOf(view, { namespace }),
    accept: acceptFor(view, 'list', rest.contentType),
  };
  const size = isUnpaged ? undefined : (limit ?? PAGE_SIZE);

  function ask(token: string | undefined, turn?: Promise<unknown>): Promise<ListMeta> {
    const query = { labelSelector, fieldSelector, limit: size, continue: token };
    // A caller's own retry would begin again at the first page.
    const request = { ...common, query, ...(token !== undefined && { retry: true }) };
    let next: Promise<ListMeta> | undefined;
    // The server can prepare the next page while we decode this one.
    const askNext = (meta: ListMeta): void => {
      if (meta.continue && limit === undefined) next ??= ask(meta.continue, read);
      next?.catch(() => undefined);
    };
    const send = (): Promise<ListMeta> =>
      rest.stream(request, async ({ body, headers }) => {
        await turn;
        const codec = codecFor(view, headers['content-type']);
        return streamBody(body, codec.list(askNext), (item) => {
          const object = tryAsObject(view, item, codec);
          if (!(object instanceof UnreadableObject)) receive(object);
          else if (options.onUnreadable) options.onUnreadable(object);
          else throw object;
        });
      });
    const sendUntilAdmitted = async (): Promise<ListMeta> => {
      for (;;) {
        try {
          return await send();
        } catch (error) {
          const isThrottled = error instanceof ApiError && error.code === 429;
          if (!isThrottled || token === undefined || !options.onThrottled) throw error;
          await turn;
          await options.onThrottled(error);
        }
      }
    };
    const read = sendUntilAdmitted();
    return read.then((meta) => {
      askNext(meta);
      return next ?? meta;
    });
  }

  const page = await ask(undefined);
  const { resourceVersion = '', remainingItemCount: remaining } = page;
  return { resourceVersion, more: Boolean(page.continue), remaining };
}
