import { randomUUID } from 'node:crypto';
import type { Draft, KubeObject, WholeObject } from '../api/model.js';
import { generatedName } from '../api/names.js';
import type { View } from '../api/resource.js';
import type { WriteVerb } from '../client/client.js';
import type { Target } from '../client/reader.js';
import { timestamp } from '../time/timestamp.js';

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
  /** The new object, the patch, or the options of a delete. It may hold a Secret's values, so do not print it as it is. */
  readonly body: object;
  /** How a patch is applied. Default: `merge`. */
  readonly patchType?: 'merge' | 'strategic' | 'json' | 'apply';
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

/** What RBAC would judge a write by. The name of a new object is not in its URL, and does not count. */
export function targetOf({
  verb,
  resource,
  subresource,
  name,
}: Omit<PlannedWrite, 'controller'>): Target {
  const { group, plural } = resource;
  if (subresource) return { group, plural: `${plural}/${subresource}`, name };
  return { group, plural, name: verb === 'create' ? undefined : name };
}

/** What the server would answer to a create, for a dry run. */
export function asIfCreated({ apiVersion, kind }: View, draft: Draft<WholeObject>): KubeObject {
  const { generateName = '', name = generatedName(generateName) } = draft.metadata;
  const { uid = randomUUID(), resourceVersion = '0' } = draft.metadata;
  const defaults = { generation: 1, creationTimestamp: timestamp(Date.now()) };
  const metadata = { ...defaults, ...draft.metadata, name, uid, resourceVersion };
  const created = { apiVersion, kind, ...draft, metadata };
  return created;
}
