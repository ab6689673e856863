import type { KubeObject } from '../api/model.js';
import type { View } from '../api/resource.js';
import { ApiError, hasReason, isAbsent } from '../client/errors.js';
import type { EventRecorder } from './event-recorder.js';

/**
 * Awaits a write to an object, and gives the object a `FailedUpdate` warning if the apiserver refuses
 * it. A conflict, or the object's having gone, is no news. Every error is thrown on.
 */
export async function warnIfRefused<T>(
  events: EventRecorder,
  resource: View,
  object: KubeObject,
  write: Promise<T>,
): Promise<T> {
  try {
    return await write;
  } catch (error) {
    const isRoutine = hasReason(error, 'Conflict') || isAbsent(error, object.metadata.name);
    if (error instanceof ApiError && !isRoutine) {
      const message = `Cannot update the ${resource.kind}: ${error.message}`;
      events.warning(resource, object, 'FailedUpdate', message);
    }
    throw error;
  }
}
