import { isRecord, Leases, Nodes, Pods } from '@kcm/core';
import type { Cluster } from '@kcm/envtest';
import { readMessages, type Messages, type ProtoField } from './descriptors.js';
import { storeProbe, ZEROS } from './probe.js';

export const TABLE_FILE = new URL(
  '../../packages/core/src/codec/protobuf/field-table.generated.ts',
  import.meta.url,
);

const SCALARS = [
  'string',
  'bool',
  'int',
  'Time',
  'MicroTime',
  'Quantity',
  'IntOrString',
  'FieldsV1',
];
/** These have no inline struct, and it does not matter which of their zero values JSON keeps. */
const UNPROBED = ['PartialObjectMetadata', 'ListMeta', 'Status'];

/**
 * The source of the field table. Descriptors give numbers and types, but not which structs JSON
 * inlines or which zero values it keeps. The apiserver shows both when it reads out an object
 * that has a zero in every field.
 */
export async function fieldTable(cluster: Cluster): Promise<string> {
  const messages = await readMessages(cluster.binaries.kubectl);
  const table = new Table(messages);
  for (const [kind, resource] of [
    ['Pod', Pods],
    ['Node', Nodes],
    ['Lease', Leases],
  ] as const) {
    await storeProbe(cluster, messages, kind, 'zeros', ZEROS);
    const root = resource.group ? 'apis' : 'api';
    const path = `/${root}/${resource.apiVersion}/${resource.namespaced ? 'namespaces/default/' : ''}${resource.plural}/zeros`;
    table.add(kind, await cluster.client.request({ path }));
  }
  for (const message of UNPROBED) table.add(message, undefined);
  return [
    '// Written by `npm run generate` from the Kubernetes API. fields.ts describes the entries.',
    '// prettier-ignore',
    'export const FIELD_TABLE: Readonly<Record<string, string>> = {',
    ...[...table.rows]
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([name, row]) => `  ${name}: '${row}',`),
    '};\n',
  ].join('\n');
}

class Table {
  readonly rows = new Map<string, string>();

  constructor(private readonly messages: Messages) {}

  /** @param json How the apiserver showed a probe of this message. */
  add(message: string, json: unknown): void {
    if (SCALARS.includes(message) || this.rows.has(message)) return;
    const fields = this.messages.get(message);
    if (!fields) throw new Error(`the decoder has no reader for the type "${message}"`);
    this.rows.set(message, fields.map((field) => this.#entry(field, json)).join(' '));
  }

  #entry({ number, name, container, type }: ProtoField, parent: unknown): string {
    const value = isRecord(parent) ? parent[name] : undefined;
    const isInline =
      isRecord(parent) && value === undefined && !container && !SCALARS.includes(type);
    this.add(type, isInline ? parent : Array.isArray(value) ? value[0] : value);
    const keepsZero = value === '' || value === 0 || value === false;
    return `${number}:${isInline ? '' : name}:${container}${type}${keepsZero ? '!' : ''}`;
  }
}
