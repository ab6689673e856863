import type { ObjectName } from '../api/model.js';
import type { View } from '../api/resource.js';
import type { Informer } from '../cache/informer.js';
import { Informers } from '../cache/informers.js';
import { USER_AGENT, type ConnectOptions } from '../client/connect.js';
import type { Discovery } from '../client/discovery.js';
import { ApiError } from '../client/errors.js';
import { Reader } from '../client/reader.js';
import { Rest, type RestOptions, type RestRequest } from '../client/rest.js';
import { ControllerRun, type TermContext } from '../controller/controller-run.js';
import type { Controller } from '../controller/controller.js';
import { HeadStart } from '../controller/head-start.js';
import { Inquiry, type Opinion, type Unread } from '../controller/inquiry.js';
import { MutatingWebhooks } from '../controller/mutating-webhooks.js';
import { DiscoveryLoop } from '../kinds/discovery-loop.js';
import { createLogger } from '../telemetry/logger.js';
import { Metrics } from '../telemetry/metrics.js';
import { systemClock } from '../time/clock.js';
import { childOf } from '../time/signals.js';
import type { ClusterConfig } from '../transport/cluster-config.js';
import type { HttpResponse } from '../transport/connection.js';
import { userCredentials } from '../transport/credentials.js';
import { Transport } from '../transport/transport.js';

const TIMEOUT_MS = 10_000;
const NO_OPINION = { notes: [], isWaiting: false, awaited: [], writes: [], events: [] };

export interface InspectorOptions extends Pick<ConnectOptions, 'userAgent'> {
  /** The deadline of each request. Default: 10 s. */
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

/** What the controllers that look at one namespace, or at all, share. */
interface Snapshot {
  readonly term: TermContext;
  readonly consultants: Map<Controller, Consultant>;
}

/**
 * Asks controllers what they would do about single objects, on a cluster that any manager runs.
 * A kind is listed once, when a controller first needs it. Nothing is watched, and only GET is sent.
 */
export class Inspector {
  readonly reader: Reader;
  readonly #life: AbortController;
  readonly #connection: RestOptions & { readonly timeoutMs: number };
  readonly #snapshots = new Map<string | undefined, Snapshot>();

  constructor(
    private readonly controllers: readonly Controller[],
    config: ClusterConfig,
    { userAgent = USER_AGENT, timeoutMs = TIMEOUT_MS, signal }: InspectorOptions = {},
  ) {
    this.#life = childOf(signal);
    const [transport, credentials] = [new Transport(config), userCredentials(config)];
    this.#connection = { transport, credentials, userAgent, timeoutMs, metrics: new Metrics() };
    this.reader = new Reader(new ReadOnlyRest(this.#connection), { signal: this.#life.signal });
  }

  /**
   * @param controller One of those given to the constructor.
   * @param namespace The only one that the controller sees, beside cluster-scoped objects. Default: all.
   */
  ask(
    controller: Controller,
    resource: View,
    at: ObjectName,
    namespace?: string,
  ): Promise<Opinion> {
    const snapshot = this.#snapshots.get(namespace) ?? this.#snapshotOf(namespace);
    this.#snapshots.set(namespace, snapshot);
    const { term, consultants } = snapshot;
    const consultant =
      consultants.get(controller) ?? new Consultant(controller, this.#connection, term);
    consultants.set(controller, consultant);
    return consultant.ask(resource, at);
  }

  /** Has later questions answered from new lists. */
  forget(): void {
    this.#snapshots.clear();
  }

  close(): void {
    this.#life.abort();
    this.#connection.transport.close();
  }

  #snapshotOf(namespace: string | undefined): Snapshot {
    const { signal } = this.#life;
    const [logger, metrics] = [createLogger({ level: 'silent' }), new Metrics()];
    const watchers = this.controllers.flatMap(({ name, watches }) =>
      Object.values(watches).map((view) => ({ controller: name, view })),
    );
    const informers = new Informers(watchers, {
      rest: new ReadOnlyRest(this.#connection),
      namespaces: namespace === undefined ? undefined : [namespace],
      listsOnce: true,
      logger,
      metrics,
    });
    let discovery: Promise<Discovery> | undefined;
    const discoveryLoop = new DiscoveryLoop({
      clock: systemClock,
      signal,
      discover: () => (discovery ??= this.#discover(namespace)),
      watch: () => ({ onChange: () => undefined, synced: Promise.resolve() }),
    });
    const term: TermContext = {
      signal,
      clock: systemClock,
      logger,
      metrics,
      informers,
      discoveryLoop,
      sharedReader: this.reader,
      headStart: new HeadStart(),
      webhooks: new MutatingWebhooks(this.reader),
      prove: (informer) => informer.run(signal),
      policy: {},
      certificateAuthority: () => Promise.resolve(undefined),
    };
    return { term, consultants: new Map() };
  }

  /** A controller that watches every kind needs no cluster-scoped one to judge an object in a namespace. */
  async #discover(namespace: string | undefined): Promise<Discovery> {
    const all = await this.reader.discover();
    const resources = all.resources.filter((one) => one.namespaced || namespace === undefined);
    return { ...all, resources };
  }
}

/** One controller on one snapshot. It starts at the first question, and answers one at a time. */
class Consultant {
  readonly #inquiry = new Inquiry();
  readonly #run: ControllerRun;
  /** Resolves to the kinds that it declares and cannot have. */
  readonly #started: Promise<Unread[]>;
  #last: Promise<unknown> = Promise.resolve();

  constructor(
    controller: Controller,
    connection: ConstructorParameters<typeof ReadOnlyRest>[0],
    term: TermContext,
  ) {
    const inquiry = this.#inquiry;
    const rest = new ReadOnlyRest(connection, (unread) => {
      inquiry.noteUnread(unread);
    });
    this.#run = new ControllerRun(controller, rest, { ...term, inquiry, dryRun: inquiry.plan });
    this.#started = this.#run.start().then(() => {
      const declared = new Set(Object.values(controller.watches).map(({ id }) => id));
      return this.#unlisted().filter(({ resource }) => declared.has(resource));
    });
  }

  ask(resource: View, at: ObjectName): Promise<Opinion> {
    const answer = this.#last.then(() => this.#answer(resource, at));
    this.#last = answer.catch(() => undefined);
    return answer;
  }

  async #answer(resource: View, at: ObjectName): Promise<Opinion> {
    const lacking = await this.#started;
    // A kind that cannot be listed is not empty, and the controller would take it to be.
    if (lacking.length > 0) return { ...NO_OPINION, unread: lacking };
    // The keys behind an object are those whose explanations the controller looks up for it.
    const record = await this.#inquiry.run(() => this.#run.explain(resource, at));
    const explanations = this.#run.explain(resource, at);
    return {
      ...record,
      notes: [...new Set(explanations.flatMap(({ notes }) => notes))],
      error: explanations.find(({ error }) => error)?.error,
      unread: [...record.unread, ...this.#unlisted()],
    };
  }

  #unlisted(): Unread[] {
    return this.#run.informers.flatMap(({ view, failure, isRefused }: Informer) =>
      failure ? { resource: view.id, isForbidden: isRefused, message: failure } : [],
    );
  }
}

/** Whatever a controller does, such as a review, no request but a GET leaves. */
class ReadOnlyRest extends Rest {
  constructor(
    private readonly connection: RestOptions & { readonly timeoutMs: number },
    private readonly onForbidden?: (unread: Unread) => void,
  ) {
    super(connection);
  }

  override async stream<T>(
    request: RestRequest,
    read: (response: HttpResponse) => Promise<T>,
  ): Promise<T> {
    const { method = 'GET', path } = request;
    if (method !== 'GET') throw new Error(`an inspector only reads, and cannot ${method} ${path}`);
    const timeoutMs = Math.min(request.timeoutMs ?? Infinity, this.connection.timeoutMs);
    try {
      // There is no later list to make up for one that was told to wait.
      return await super.stream(
        { ...request, timeoutMs, isDeadlineFinal: true, retry: true },
        read,
      );
    } catch (error) {
      if (error instanceof ApiError && error.code === 403) {
        const { kind = path, group } = error.details;
        const resource = group ? `${kind}.${group}` : kind;
        this.onForbidden?.({ resource, isForbidden: true, message: error.message });
      }
      throw error;
    }
  }
}
