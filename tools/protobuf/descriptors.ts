import { readFile } from 'node:fs/promises';
import { inflateRawSync } from 'node:zlib';
import { fromBinary } from '@bufbuild/protobuf';
import {
  FieldDescriptorProto_Label as Label,
  FieldDescriptorProto_Type as Type,
  FileDescriptorProtoSchema,
  type DescriptorProto,
  type FieldDescriptorProto,
} from '@bufbuild/protobuf/wkt';

/** The header that protoc gives every descriptor it compresses. */
const GZIP_HEADER = Buffer.from('1f8b08000000000002ff', 'hex');
const PACKAGES = [
  'k8s.io.api.core.v1',
  'k8s.io.api.coordination.v1',
  'k8s.io.apimachinery.pkg.apis.meta.v1',
];
const SCALARS = new Map([
  [Type.STRING, 'string'],
  [Type.BOOL, 'bool'],
  [Type.INT32, 'int'],
  [Type.INT64, 'int'],
]);

export interface ProtoField {
  readonly number: number;
  readonly name: string;
  readonly container: '' | '[]' | '{}';
  /** `string`, `bool`, `int` or the short name of a message. */
  readonly type: string;
}

export type Messages = ReadonlyMap<string, readonly ProtoField[]>;

/** The messages of the core and coordination APIs, from the descriptors that a Kubernetes program embeds. */
export async function readMessages(program: string): Promise<Messages> {
  const bytes = await readFile(program);
  const messages = new Map<string, ProtoField[]>();
  for (let at = bytes.indexOf(GZIP_HEADER); at >= 0; at = bytes.indexOf(GZIP_HEADER, at + 1)) {
    for (const message of messagesAt(bytes.subarray(at + GZIP_HEADER.length))) {
      messages.set(
        message.name,
        message.field.map((field) => fieldOf(field, message)),
      );
    }
  }
  if (!messages.has('Pod'))
    throw new Error(`${program} embeds no descriptors; that of Kubernetes 1.34 does`);
  return messages;
}

function messagesAt(deflated: Buffer): DescriptorProto[] {
  try {
    const file = fromBinary(FileDescriptorProtoSchema, inflateRawSync(deflated));
    return PACKAGES.includes(file.package) ? file.messageType : [];
  } catch {
    // Other things are compressed in the same way.
    return [];
  }
}

function fieldOf(field: FieldDescriptorProto, parent: DescriptorProto): ProtoField {
  const { number, name, label } = field;
  const mapValue = parent.nestedType.find((entry) => entry.name === typeOf(field))?.field[1];
  if (mapValue) return { number, name, container: '{}', type: typeOf(mapValue) };
  return { number, name, container: label === Label.REPEATED ? '[]' : '', type: typeOf(field) };
}

function typeOf({ type, typeName }: FieldDescriptorProto): string {
  return SCALARS.get(type) ?? typeName.slice(typeName.lastIndexOf('.') + 1);
}
