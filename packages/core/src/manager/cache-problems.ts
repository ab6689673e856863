import { Nodes, Pods } from '../api/built-in.js';
import type { Informer } from '../cache/informer.js';
import type { Watcher } from '../cache/informers.js';
import { scopeId } from '../cache/scope.js';
import type { Problem } from '../controller/explanation.js';
import type { Logger } from '../telemetry/logger.js';

const MOST_OBJECTS_NAMED = 10;

/** What health says about one informer. */
export function problemsOf(informer: Informer): Problem[] {
  const { view, isUnserved, callbackErrors } = informer;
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
            ...(isUnserved && { isContained: true }),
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
