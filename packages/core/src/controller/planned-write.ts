import type { KubeObject } from '../api/model.js';
import type { View } from '../api/resource.js';
import type { WriteVerb } from '../client/client.js';

/** A write as a dry run reports it. */
export interface PlannedWrite {
  readonly controller: string;
  readonly verb: WriteVerb;
  readonly resource: View;
  readonly subresource?: string;
  readonly namespace?: string;
  /** Absent for a collection. */
  readonly name?: string;
  /** The object as the cache has it, if it does. It may be a projection. */
  readonly before?: KubeObject;
  /** The new object, the patch, or the options of a delete. */
  readonly body: object;
  /** How a patch is applied. Default: `merge`. */
  readonly patchType?: 'merge' | 'strategic';
}

/** Such as `update replicasets.apps/status web`. */
export function describeWrite({
  verb,
  resource,
  subresource,
  name,
}: Omit<PlannedWrite, 'controller'>): string {
  return `${verb} ${resource.id}${subresource ? `/${subresource}` : ''}${name ? ` ${name}` : ''}`;
}
