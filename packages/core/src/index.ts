export * from './api/built-in.js';
export { conditionOf, isFinished, isReady } from './api/conditions.js';
export { parseInt64 } from './api/int64.js';
export { intOrPercent } from './api/int-or-percent.js';
export { endOfJob } from './api/job-end.js';
export { keyOf, parseKey } from './api/keys.js';
export type {
  Applied,
  BaseMeta,
  DeepReadonly,
  Draft,
  KubeObject,
  Model,
  ObjectMeta,
  ObjectName,
  OwnerReference,
  ProjectionMark,
  Whole,
  WholeObject,
} from './api/model.js';
export {
  matchesNodeAffinity,
  matchesNodeSelector,
  type NodeSelector,
} from './api/node-affinity.js';
export * from './api/other-kinds.js';
export { controllerOf, controllerReference, isTerminating } from './api/owners.js';
export type { Patch, WithFields } from './api/patch.js';
export type { FieldPath, Projected } from './api/projection.js';
export { Quantity } from './api/quantity.js';
export {
  defineResource,
  groupOf,
  type Drafted,
  type ObjectOf,
  type Resource,
  type ResourceNames,
  type View,
} from './api/resource.js';
export { compareVersions } from './api/resource-version.js';
export * from './api/reviews.js';
export { matchesSelector, type Labels, type LabelSelector } from './api/selector.js';
export { formatSelector, parseSelector } from './api/selector-text.js';
export {
  removeCondition,
  setCondition,
  type Condition,
  type SetConditionOptions,
} from './api/set-condition.js';
export type { Shape } from './api/shape.js';
export { toleratesTaint, untoleratedTaint, type Taint, type Toleration } from './api/taints.js';
export { deepEqual, isRecord, own } from './api/values.js';

export type {
  AnswerOptions,
  Client,
  DeleteOptions,
  PatchOptions,
  UpdateOptions,
  WriteVerb,
} from './client/client.js';
export { connect, type ConnectedClient, type ConnectOptions } from './client/connect.js';
export {
  preferredResources,
  type DiscoveredResource,
  type Discovery,
  type GroupVersion,
} from './client/discovery.js';
export type { DiscoveryCache } from './client/discovery-cache.js';
export {
  ApiError,
  hasReason,
  isAbsent,
  isOutcomeUnknown,
  loggable,
  refusedFor,
} from './client/errors.js';
export { replaceList, type JsonPatchOperation, type JsonPath } from './client/json-patch.js';
export { isAddressable, type Query } from './client/paths.js';
export type { RateLimit } from './client/rate-limiter.js';
export type { ListEnd, ListOptions, Reader, Target } from './client/reader.js';
export { resolveKind, resourcesOfKind, type KindReference } from './client/resolve-kind.js';
export type { FieldValidation, RequestPolicy, RestRequest } from './client/rest.js';
export { shareReads } from './client/share-reads.js';
export type { WatchEvent, WatchOptions } from './client/watch.js';
export { RawJson, stringifyJson } from './codec/json.js';
export { asKubectlReads } from './api/yaml-scalars.js';
export type { ContentType } from './codec/negotiation.js';
export {
  readTextFile,
  type ClusterConfig,
  type ExecConfig,
  type Material,
  type UserConfig,
} from './transport/cluster-config.js';
export { ConfigError } from './transport/errors.js';
export { loadKubeconfig, type Kubeconfig, type KubeconfigOptions } from './transport/kubeconfig.js';

export { createLogger, printable, type Logger, type LoggerOptions } from './telemetry/logger.js';
export { counted } from './telemetry/counted.js';
export { messageOf } from './telemetry/message-of.js';
export type { Metrics, MetricSpec } from './telemetry/metrics.js';
export { backoffMs, type Backoff } from './time/backoff.js';
export { systemClock, type Clock } from './time/clock.js';
export { formatDuration, parseDuration } from './time/duration.js';
export { childOf, finishesWithin, onAbort, pause } from './time/signals.js';
export { forEachSliced } from './time/time-slice.js';
export { timestamp } from './time/timestamp.js';

export {
  indexed,
  named,
  type Cache,
  type Index,
  type IndexedView,
  type Listener,
  type ListenerOptions,
  type Lookup,
  type Scope,
} from './cache/cache.js';
export { neededOnlyWith } from './cache/deferred-fields.js';
export { narrowed } from './cache/scope.js';
export type { Api } from './controller/api.js';
export type { Catalog } from './kinds/catalog.js';
export type { WatchedKind } from './kinds/watched-kind.js';
export type { KindsListener, KindsSpec, KindStatus, WatchedKinds } from './kinds/watched-kinds.js';
export { inParallel, slowStart } from './controller/batches.js';
export { warnIfRefused } from './controller/warn-if-refused.js';
export { claim, tryClaim, type Claim, type Claimed } from './controller/claim.js';
export {
  defineCustomController,
  type Controller,
  type ControllerIdentity,
  type CustomControllerSpec,
} from './controller/controller.js';
export { defineController, type ControllerSpec } from './controller/define-controller.js';
export {
  definePeriodicController,
  type PeriodicControllerSpec,
} from './controller/periodic-controller.js';
export type {
  ContextParts,
  ObjectContext,
  ObjectTerm,
  ReconcileContext,
  Relations,
} from './controller/reconcile-context.js';
export { on, type Trigger, type TriggerRule } from './controller/triggers.js';
export type { EventRecorder } from './controller/event-recorder.js';
export { describeExplanation } from './controller/describe-explanation.js';
export type {
  DebugPage,
  Explanation,
  KeyedExplanation,
  Problem,
} from './controller/explanation.js';
export { addFinalizer, hasFinalizer, removeFinalizer } from './controller/finalizers.js';
export {
  byController,
  byLabel,
  byNode,
  SelectorIndex,
  withLabels,
  type Labelled,
} from './controller/indexes.js';
export { option, type Option, type Options, type ValuesOf } from './controller/options.js';
export {
  allow,
  allowNamed,
  anything,
  Signers,
  subresource,
  type Permission,
} from './controller/permissions.js';
export { updateStatusRebasing, type StatusChange } from './controller/rebased-status.js';
export { polled, type PolledRelation } from './controller/polled.js';
export type { PlannedWrite } from './controller/planned-write.js';
export type { Outcome, Pass, Queue, QueueSpec } from './controller/queue.js';
export type { CreateOptions } from './controller/writes/create.js';
export type { Recheck } from './controller/writes/delete.js';
export type { ApplyOptions } from './controller/writes/apply.js';
export type { Precondition } from './controller/writes/write.js';
export {
  adoptable,
  controllerIn,
  matching,
  owned,
  referenced,
  referring,
  selected,
  type Names,
  type Relation,
  type Selecting,
} from './controller/relations.js';
export { StatusPacer, StatusTurns } from './controller/status-pacer.js';
export type { CachesOf, Term, Watches } from './controller/term.js';

export { wasLastHeldByAnotherProgram } from './leader/lease-record.js';
export type { Confinement, ElectionOptions, ManagerOptions } from './manager/manager-options.js';
export type { Opinion, Unread } from './controller/inquiry.js';
export { Inspector, type InspectorOptions } from './manager/inspector.js';
export { Manager, runControllers, type ManagerStatus } from './manager/manager.js';
