import { Nodes, Pods } from '../api/built-in.js';
import type { Informer } from '../cache/informer.js';
import type { Informers, Watcher } from '../cache/informers.js';
import { scopeId } from '../cache/scope.js';
import type { Problem } from '../controller/explanation.js';
import type { Logger } from '../telemetry/logger.js';

const MOST_OBJECTS_NAMED = 10;

/** What health says about the informers. */
export function cacheProblems({ all, standing }: Informers): Problem[] {
  return all.flatMap((informer) => problemsOf(informer, standing.includes(informer)));
}

/** Whether a reconcile may be left waiting for this cache. */
export function isFailing(informer: Informer): boolean {
  return !informer.isUnserved && troubleOf(informer) !== undefined;
}

function problemsOf(informer: Informer, isDeclared: boolean): Problem[] {
  const { view, isUnserved, isRefused, callbackErrors } = informer;
  // Work goes on without a kind that was found at run time, such as a dead aggregated API's. A refusal is our set-up's fault.
  const isContained = isUnserved || (!isDeclared && !isRefused);
  const trouble = troubleOf(informer);
  const errors = callbackErrors.list();
  const more = errors.length > MOST_OBJECTS_NAMED ? ` (one of ${errors.length} such errors)` : '';
  return [
    ...(trouble
      ? [
          {
            source: view.id,
            message: trouble,
            restartHelps: false,
            ...(isContained && { isContained }),
          },
        ]
      : []),
    ...informer.unreadable.messages
      .slice(0, MOST_OBJECTS_NAMED)
      .map((message) => ({ source: view.id, message, restartHelps: false, isContained: true })),
    ...errors.slice(0, MOST_OBJECTS_NAMED).map(({ controller, kind, key, message }) => ({
      source: controller,
      message: `its ${kind} threw on ${view.id} ${key}: ${message}${more}`,
      restartHelps: false,
      isContained: true,
    })),
  ];
}

function troubleOf({ failure, isStale }: Informer): string | undefined {
  if (failure) return `cannot list or watch: ${failure}`;
  return isStale
    ? 'the watch is stale: it has not shown a change that is known to have been made'
    : undefined;
}

/** Pods and nodes are many and large, and one whole view of them undoes every other controller's `select`. */
export function warnOfWholeViews(watchers: readonly Watcher[], logger: Logger): void {
  for (const { controller, view } of watchers) {
    if (view.shape.fields || scopeId(view) !== '' || ![Pods.id, Nodes.id].includes(view.id))
      continue;
    logger.warn(
      { controller, resource: view.id },
      'A controller watches whole objects, so the shared cache keeps every field: use select() to save memory',
    );
  }
}
