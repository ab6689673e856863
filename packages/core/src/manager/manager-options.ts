import type { Registry } from 'prom-client';
import type { Client } from '../client/client.js';
import type { RateLimit } from '../client/rate-limiter.js';
import type { FieldValidation } from '../client/rest.js';
import type { ContentType } from '../codec/negotiation.js';
import type { PlannedWrite } from '../controller/planned-write.js';
import type { Logger } from '../telemetry/logger.js';
import type { Clock } from '../time/clock.js';
import type { KubeconfigOptions } from '../transport/kubeconfig.js';

/** The Lease that lets only one copy write. */
export interface ElectionOptions {
  /** The Lease's name. */
  readonly name: string;
  /** Default: `kube-system`. */
  readonly namespace?: string;
  /** Must be unique. Default: the host name and a random suffix. */
  readonly identity?: string;
  /** How long others wait after the last renewal that they saw. Default: 15 s. */
  readonly leaseDurationMs?: number;
  /** How long we write after the last renewal that we sent. Default: 10 s. */
  readonly renewDeadlineMs?: number;
  /** Default: 2 s. */
  readonly retryPeriodMs?: number;
  /** Called when another program is seen renewing the Lease. Throw to stop the manager. */
  readonly onForeignHolder?: (holder: string) => void;
  /** Called at the start of each term. */
  readonly onElected?: () => void;
}

/** The part of a cluster that a manager looks after. */
export interface Confinement {
  /**
   * The only namespaces to watch, so that Roles there are enough. A kind without namespaces, and a view
   * that is `narrowed` to one, are watched as declared. Default: all.
   */
  readonly namespaces?: readonly string[];
  /**
   * Reconciles only the objects that match, as in `tier=gold`. It narrows each controller's own kind
   * (the watch named `primary`), and no related one. Default: all.
   */
  readonly labelSelector?: string;
}

/** What `Manager` and `runControllers` take. */
export interface ManagerOptions extends KubeconfigOptions, Confinement {
  /** Stops the manager: it takes no more keys, lets its writes drain and releases the Lease. */
  readonly signal?: AbortSignal;
  /** Default: none, so run only one copy. */
  readonly leaderElection?: ElectionOptions;
  /**
   * Reports in the log, health and a metric when another program records an event in the name of one of these
   * controllers. It needs `list` and `watch` on events. Default: false.
   */
  readonly detectDuplicateWork?: boolean;
  /** For each controller. Default: 20 requests a second, in bursts of 30. */
  readonly rateLimit?: RateLimit;
  /** Has each controller act as its own account in kube-system, making that if need be. Default: false. */
  readonly useServiceAccountCredentials?: boolean;
  /** Receives each write instead of the apiserver. No Lease is taken and no event written. */
  readonly dryRun?: (write: PlannedWrite) => void;
  /** Default: text on standard error. */
  readonly logger?: Logger;
  /** Default: one of its own. */
  readonly registry?: Registry;
  /** Also keeps controller-runtime's `controller_runtime_*` metrics. Default: false. */
  readonly reconcileMetrics?: boolean;
  /** Runs once the apiserver answers, before the Lease is tried. Throw to stop the manager. */
  readonly onConnected?: (client: Client, logger: Logger, signal: AbortSignal) => Promise<void>;
  /** The controllers' time. Requests and the Lease always use the real one. */
  readonly clock?: Clock;
  /** Default: `kube-controller-manager-ts`. A controller's requests add its name. */
  readonly userAgent?: string;
  /** What reads of selected fields of pods, nodes, Leases and metadata ask for. Default: protobuf. */
  readonly contentType?: ContentType;
  /** Who `managedFields` say made the writes. Default: `kube-controller-manager`. */
  readonly fieldManager?: string;
  /** Default: `Warn`, and each of the server's warnings is logged once. */
  readonly fieldValidation?: FieldValidation;
  /** The deadline of a controller's request. Default: 60 s for a read and 40 s for a write. */
  readonly requestTimeoutMs?: number;
  /** How long a silent watch may keep a write waiting before its kind is listed again. Default: 10 s. */
  readonly catchUpMs?: number;
  /** Freezes cached objects, so that code which changes one throws. For tests. Default: false. */
  readonly freeze?: boolean;
}
