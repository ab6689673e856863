import type { KubeObject, ObjectName } from '../api/model.js';
import type { ObjectOf, View } from '../api/resource.js';
import type { Cache, IndexedView } from '../cache/cache.js';
import type { DiscoveryCache } from '../client/discovery-cache.js';
import type { Reader } from '../client/reader.js';
import type { KindsSpec, WatchedKinds } from '../kinds/watched-kinds.js';
import type { Logger } from '../telemetry/logger.js';
import type { Metrics } from '../telemetry/metrics.js';
import type { Clock } from '../time/clock.js';
import type { EventRecorder } from './event-recorder.js';
import type { DebugPage, Explanation, Problem } from './explanation.js';
import type { Options, ValuesOf } from './options.js';
import type { Queue, QueueSpec } from './queue.js';

/** The views that a controller watches, by the names of their caches. */
export type Watches = Readonly<Record<string, IndexedView>>;
/** The cache of each of those views. */
export type CachesOf<W extends Watches> = { readonly [K in keyof W]: Cache<ObjectOf<W[K]>> };

/** What a controller has for one term of leadership. All of it ends when `signal` aborts. */
export interface Term<W extends Watches = Watches, O extends Options = Options> {
  /** Complete and current before the controller starts. */
  readonly caches: CachesOf<W>;
  readonly options: ValuesOf<O>;
  readonly signal: AbortSignal;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly metrics: Metrics;
  readonly events: EventRecorder;
  /** Live reads outside a reconcile. Only a reconcile can write. */
  readonly reader: Reader;
  readonly discovery: DiscoveryCache;
  /** Whether writes are only reported, so that nothing will ever come of them. */
  readonly isDryRun: boolean;
  /** Reads the certificate authority that the manager itself trusts, if its kubeconfig has one. */
  readonly certificateAuthority: () => Promise<string | undefined>;
  /** Makes a queue. Its workers begin when `start` has returned. */
  readonly queue: (spec: QueueSpec) => Queue;
  /** Watches one more kind until `signal` aborts, through an existing informer if one has the fields. */
  readonly watch: <T extends KubeObject>(view: IndexedView<T>, signal?: AbortSignal) => Cache<T>;
  /**
   * Watches the kinds that discovery shows and `spec` wants, as they come and go. All controllers share
   * the discovery and the watches. Resolves when the first lists have ended, or after 2 s; a dry run waits for all.
   */
  readonly watchKinds: (spec: KindsSpec) => Promise<WatchedKinds>;
  /**
   * Adds to the health report: `check` returns a sentence for each thing that is wrong now. That fails
   * readiness, unless `isContained` says that the controller still does its work.
   */
  readonly reportHealth: (
    check: () => readonly string[],
    options?: Pick<Problem, 'isContained'>,
  ) => void;
  /** Answers `explain` for objects that are no queue's key. */
  readonly onExplain: (answer: (resource: View, at: ObjectName) => readonly Explanation[]) => void;
  /** Serves `/debug/controllers/<controller>/<page>`. */
  readonly serveDebug: (
    page: string,
    render: (query: URLSearchParams) => DebugPage | Promise<DebugPage>,
  ) => void;
}
