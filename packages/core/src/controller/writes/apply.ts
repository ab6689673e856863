import type { Applied, WholeObject } from '../../api/model.js';
import { controllerReference } from '../../api/owners.js';
import type { Resource, View } from '../../api/resource.js';
import { asIfCreated } from '../planned-write.js';
import type { Sender, Write } from './write.js';

/** How `Api.apply` applies. */
export interface ApplyOptions {
  /** Becomes the object's controller, and gives it its namespace unless it has one. */
  readonly owner?: WholeObject;
  /** With false, it fails where another manager has set a different value. Default: true. */
  readonly force?: boolean;
  readonly subresource?: string;
}

/** An apply, with the object as it stands if there is no need to send it. */
export function application<T extends WholeObject>(
  { client, tracker, applications }: Sender,
  resource: Resource<T>,
  fields: Applied<T>,
  { owner, force, subresource }: ApplyOptions,
): Write<T> & { readonly unchanged?: T } {
  const { apiVersion, kind } = resource;
  const metadata = owner ? ownedBy(owner, resource, fields.metadata) : fields.metadata;
  const { namespace, name, uid, resourceVersion } = metadata;
  const at = { namespace, name };
  const body = { apiVersion, kind, ...fields, metadata };
  const plan = { verb: 'patch', resource, subresource, ...at, body, patchType: 'apply' } as const;
  const send = async (): Promise<T> => {
    const answer = await client.patch<T>(resource, at, body, { type: 'apply', force, subresource });
    // Only the server can judge a precondition.
    if (resourceVersion === undefined) applications.note(plan, answer);
    return answer;
  };
  return {
    plan,
    unchanged: applications.unchangedBy(plan) as T | undefined,
    pretend: (before) =>
      asIfCreated(resource, {
        ...before,
        ...body,
        metadata: { ...before?.metadata, ...metadata },
      }) as T,
    send: () =>
      uid === undefined
        ? tracker.creating(resource, at, send)
        : tracker.updating(
            resource,
            { metadata: { ...at, uid, resourceVersion: resourceVersion ?? '0' } },
            send,
          ),
  };
}

type Metadata = Applied<unknown>['metadata'];

function ownedBy(owner: WholeObject, child: View, metadata: Metadata): Metadata {
  const { kind, metadata: of } = owner;
  if (!kind) throw new TypeError(`the owner ${of.name} must be a whole object, with its kind`);
  const namespace = child.namespaced ? (metadata.namespace ?? of.namespace) : undefined;
  // The collector would take the owner for gone and delete the object, or never find the owner.
  if (of.namespace && namespace !== of.namespace) {
    throw new TypeError(`a ${kind} cannot own a ${child.kind} outside its namespace`);
  }
  const ownerReferences = [...(metadata.ownerReferences ?? []), controllerReference(owner, owner)];
  return { ...metadata, namespace, ownerReferences };
}
