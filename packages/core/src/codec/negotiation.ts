import type { KubeObject } from '../api/model.js';
import type { View } from '../api/resource.js';
import { project } from '../api/shape.js';
import { isRecord } from '../api/values.js';
import { DecodeError, type Codec } from './codec.js';
import { jsonCodec } from './json-codec.js';

const JSON_TYPE = 'application/json';

/** The Accept header for a view. One that reads only metadata asks the server for no more. */
export function acceptFor(view: View, form: 'object' | 'list'): string {
  if (view.shape.fields?.size !== 1) return JSON_TYPE;
  const kind = form === 'list' ? 'PartialObjectMetadataList' : 'PartialObjectMetadata';
  return `${JSON_TYPE};as=${kind};g=meta.k8s.io;v=v1,${JSON_TYPE}`;
}

/** The codec for what the server chose to send. */
export function codecFor(view: View, contentType = JSON_TYPE): Codec {
  if (contentType.startsWith(JSON_TYPE)) return jsonCodec(!view.shape.fields);
  throw new DecodeError(`the server sent ${view.id} as ${JSON.stringify(contentType)}`);
}

/** A decoded value as an object of `view`. This is where wire data gets its type. */
export function asObject<T extends KubeObject>(view: View<T>, value: unknown): T {
  if (!isRecord(value) || !isRecord(value.metadata) || typeof value.metadata.name !== 'string') {
    throw new DecodeError(`the server sent one of the ${view.id} without a name`);
  }
  if (view.shape.fields) return project(view.shape, value) as T;
  // The server keeps managedFields when a PUT leaves them out. List items come without their kind.
  const { managedFields: _dropped, ...metadata } = value.metadata;
  return { apiVersion: view.apiVersion, kind: view.kind, ...value, metadata } as unknown as T;
}
