import {
  ApiError,
  Events,
  keyOf,
  messageOf,
  type KubeObject,
  type ListOptions,
  type ObjectName,
  type ObjectOf,
  type Reader,
  type Unread,
  type View,
} from '@kcm/core';

/** The answer of a read that failed. It is not the same as absent or empty. */
export const UNREAD = Symbol('unread');

const Reports = Events.select(
  'metadata.creationTimestamp',
  'involvedObject.uid',
  'source.component',
  'reportingComponent',
  'type',
  'reason',
  'message',
  'count',
  'lastTimestamp',
  'eventTime',
  'series',
);

/** An event, as much of it as is used here. */
export interface Report {
  readonly isWarning: boolean;
  readonly reporter: string;
  readonly reason: string;
  readonly message: string;
  readonly count: number;
  readonly at: number;
}

/** The reads of one look at the cluster. Each is made once, and one that fails is noted instead of thrown. */
export class Reads {
  /** By resource. */
  readonly unread = new Map<string, Unread>();
  readonly #answers = new Map<View, Map<string, Promise<unknown>>>();

  /** @param isEverywhere Whether every namespace will be asked about, so that one list should serve them all. */
  constructor(
    private readonly reader: Reader,
    private readonly isEverywhere: boolean,
  ) {}

  get<T extends KubeObject>(view: View<T>, at: ObjectName): Promise<T | undefined | typeof UNREAD> {
    return this.#once(view, `get ${keyOf(at)}`, () => this.reader.get(view, at));
  }

  /** Like `get`, from the list of its namespace, for a kind of which many are looked at. */
  async find<T extends KubeObject>(
    view: View<T>,
    { namespace, name }: ObjectName,
  ): Promise<T | undefined | typeof UNREAD> {
    const byName = await this.#indexed(view, namespace, 'name', ({ metadata }) => metadata.name);
    return byName === UNREAD ? UNREAD : byName.get(name)?.[0];
  }

  /** Without a namespace, those of every one. */
  async list<T extends KubeObject>(
    view: View<T>,
    namespace?: string,
  ): Promise<readonly T[] | typeof UNREAD> {
    if (!this.isEverywhere || namespace === undefined) return this.select(view, { namespace });
    const all = await this.#indexed(view, undefined, 'namespace', (one) => one.metadata.namespace);
    return all === UNREAD ? UNREAD : (all.get(namespace) ?? []);
  }

  select<T extends KubeObject>(
    view: View<T>,
    options: ListOptions,
  ): Promise<readonly T[] | typeof UNREAD> {
    const read = async (): Promise<T[]> => (await this.reader.list(view, options)).items;
    return this.#once(view, `list ${JSON.stringify(options)}`, read);
  }

  /** The objects that `owner` controls. */
  async dependents<T extends KubeObject>(view: View<T>, owner: KubeObject): Promise<readonly T[]> {
    const { namespace, uid } = owner.metadata;
    const controllerUid = ({ metadata }: T): string | undefined =>
      metadata.ownerReferences?.find(({ controller }) => controller)?.uid;
    const byOwner = await this.#indexed(view, namespace, 'owner', controllerUid);
    return byOwner === UNREAD ? [] : (byOwner.get(uid) ?? []);
  }

  /** An object's events, the newest first. Only the namespaces that need it have theirs listed. */
  async events({ metadata: { namespace = 'default', uid } }: KubeObject): Promise<Report[]> {
    const byObject = await this.#once(Reports, namespace, async () => {
      const { items } = await this.reader.list(Reports, { namespace });
      return groupedBy(items, ({ involvedObject }) => involvedObject.uid);
    });
    const events = byObject === UNREAD ? [] : (byObject.get(uid) ?? []);
    return events.map(reportOf).sort((a, b) => b.at - a.at);
  }

  note(unread: Unread): void {
    this.unread.set(unread.resource, unread);
  }

  #indexed<T extends KubeObject>(
    view: View<T>,
    namespace: string | undefined,
    index: string,
    valueOf: (object: T) => string | undefined,
  ): Promise<Map<string | undefined, T[]> | typeof UNREAD> {
    return this.#once(view, `by ${index} ${namespace ?? ''}`, async () => {
      const items = await this.list(view, namespace);
      return items === UNREAD ? UNREAD : groupedBy(items, valueOf);
    });
  }

  #once<R>(view: View, key: string, read: () => Promise<R>): Promise<R | typeof UNREAD> {
    const answers = this.#answers.get(view) ?? new Map<string, Promise<unknown>>();
    const answer =
      answers.get(key) ??
      read().catch((error: unknown) => {
        const isForbidden = error instanceof ApiError && error.code === 403;
        this.note({ resource: view.id, isForbidden, message: messageOf(error) });
        return UNREAD;
      });
    this.#answers.set(view, answers.set(key, answer));
    return answer as Promise<R | typeof UNREAD>;
  }
}

function groupedBy<T, K>(items: readonly T[], keyFor: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const group = groups.get(keyFor(item));
    if (group) group.push(item);
    else groups.set(keyFor(item), [item]);
  }
  return groups;
}

/** The two event APIs keep the reporter, the last time and the count in different fields. */
function reportOf(event: ObjectOf<typeof Reports>): Report {
  const { series, type, reason = '', message = '', lastTimestamp, eventTime, metadata } = event;
  const time = series?.lastObservedTime ?? lastTimestamp ?? eventTime ?? metadata.creationTimestamp;
  const count = series?.count ?? event.count ?? 1;
  const reporter = event.source?.component || event.reportingComponent || '';
  const isWarning = type === 'Warning';
  return { isWarning, reporter, reason, message, count, at: Date.parse(time ?? '') };
}
