import type { KubeObject } from '../api/model.js';
import type { View } from '../api/resource.js';
import { project, type Shape } from '../api/shape.js';
import { isRecord } from '../api/values.js';
import { DecodeError, UnreadableObject, type Codec } from './codec.js';
import { jsonCodec } from './json-codec.js';
import { decodeStatus, protobufCodec } from './protobuf/protobuf-codec.js';
import { canDecode } from './protobuf/selective.js';

const JSON_TYPE = 'application/json';
const PROTOBUF_TYPE = 'application/vnd.kubernetes.protobuf';
const METADATA = 'PartialObjectMetadata';
/** The API versions that the field table has kinds of. */
const TABLE_VERSIONS = ['v1', 'coordination.k8s.io/v1'];

/** What is asked for when only a projection is read. Whole objects, and all that we send, are always JSON. */
export type ContentType = typeof JSON_TYPE | typeof PROTOBUF_TYPE;
export const DEFAULT_CONTENT_TYPE: ContentType = PROTOBUF_TYPE;

/** Holds nothing but what can be worked out again from its key. */
const protobufCodecs = new WeakMap<Shape, Codec | undefined>();

/** The Accept header for a view. One that reads only metadata asks the server for no more. */
export function acceptFor(
  view: View,
  form: 'object' | 'list',
  preferred: ContentType = JSON_TYPE,
): string {
  const types =
    preferred === PROTOBUF_TYPE && protobufFor(view) ? [PROTOBUF_TYPE, JSON_TYPE] : [JSON_TYPE];
  if (!isMetadataOnly(view)) return types.join(',');
  const as = `;as=${METADATA}${form === 'list' ? 'List' : ''};g=meta.k8s.io;v=v1`;
  return [...types.map((type) => type + as), JSON_TYPE].join(',');
}

/** The Accept header for an answer that is not read. Protobuf costs the server least. */
export function acceptForUnread(preferred: ContentType): string {
  return preferred === JSON_TYPE ? JSON_TYPE : `${preferred},${JSON_TYPE}`;
}

/** Metadata is the same at every version of a resource, and in every kind. */
export function isMetadataOnly({ shape }: View): boolean {
  return shape.fields?.size === 1;
}

/** The codec for what the server chose to send. */
export function codecFor(view: View, contentType: string = JSON_TYPE): Codec {
  if (contentType.startsWith(JSON_TYPE)) return jsonCodec(!view.shape.fields, isBuiltIn(view));
  const codec = contentType.startsWith(PROTOBUF_TYPE) && protobufFor(view);
  if (codec) return codec;
  throw new DecodeError(`the server sent ${view.id} as ${JSON.stringify(contentType)}`);
}

function isBuiltIn({ group }: View): boolean {
  return !group.includes('.') || group.endsWith('.k8s.io');
}

function protobufFor(view: View): Codec | undefined {
  const { shape, apiVersion, kind } = view;
  if (!protobufCodecs.has(shape)) {
    const message = isMetadataOnly(view)
      ? METADATA
      : TABLE_VERSIONS.includes(apiVersion)
        ? kind
        : '';
    const isKnown = shape.fields !== undefined && canDecode(message, shape);
    protobufCodecs.set(shape, isKnown ? protobufCodec(message, shape) : undefined);
  }
  return protobufCodecs.get(shape);
}

/** The body of a refusal: a Status, or else the text of a proxy's page or an unserved path. */
export function refusalBody(bytes: Buffer, contentType = ''): unknown {
  try {
    return contentType.startsWith(PROTOBUF_TYPE)
      ? decodeStatus(bytes)
      : JSON.parse(bytes.toString());
  } catch {
    return bytes.toString();
  }
}

/** A decoded value as an object of `view`. */
export function asObject<T extends KubeObject>(view: View<T>, value: unknown, codec?: Codec): T {
  const object = tryAsObject(view, value, codec);
  if (object instanceof UnreadableObject) throw object;
  return object;
}

/** Like `asObject`, for a stream that one object must not end. This is where wire data gets its type. */
export function tryAsObject<T extends KubeObject>(
  view: View<T>,
  value: unknown,
  codec?: Codec,
): T | UnreadableObject {
  if (value instanceof UnreadableObject) return value;
  if (!isRecord(value) || !isRecord(value.metadata) || typeof value.metadata.name !== 'string') {
    return new UnreadableObject(value, `the server sent one of the ${view.id} without a name`);
  }
  if (view.shape.fields) return (codec?.isSelective ? value : project(view.shape, value)) as T;
  // The server keeps managedFields when a PUT leaves them out. List items come without their kind.
  const { managedFields: _dropped, ...metadata } = value.metadata;
  return { apiVersion: view.apiVersion, kind: view.kind, ...value, metadata } as unknown as T;
}
