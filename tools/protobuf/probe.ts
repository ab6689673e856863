import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import type { Cluster } from '@kcm/envtest';
import type { Messages, ProtoField } from './descriptors.js';

/** What a probe has in each field, and how many items in each list and map. */
export interface Filling {
  readonly text: string;
  readonly int: bigint;
  readonly items: number;
}

export const ZEROS: Filling = { text: '', int: 0n, items: 1 };

/** Where etcd keeps each kind. */
const PREFIXES = {
  Pod: '/registry/pods/default/',
  Node: '/registry/minions/',
  Lease: '/registry/leases/default/',
};

/** Stores an object with every field set. It goes straight to etcd, since no validation would pass it. */
export async function storeProbe(
  cluster: Cluster,
  messages: Messages,
  kind: keyof typeof PREFIXES,
  name: string,
  filling: Filling,
): Promise<void> {
  const identity = { name, namespace: kind === 'Node' ? '' : 'default' };
  const writer = new BinaryWriter().raw(Buffer.from('k8s\0'));
  delimited(
    delimited(delimited(writer, 1).fork(), 1).string(
      kind === 'Lease' ? 'coordination.k8s.io/v1' : 'v1',
    ),
    2,
  )
    .string(kind)
    .join();
  new Prober(messages, filling, identity, delimited(writer, 2)).message(kind);
  const base64 = (data: string | Uint8Array): string => Buffer.from(data).toString('base64');
  const body = JSON.stringify({
    key: base64(PREFIXES[kind] + name),
    value: base64(writer.finish()),
  });
  const answer = await fetch(`${cluster.etcdUrl}/v3/kv/put`, { method: 'POST', body });
  if (!answer.ok) throw new Error(`etcd refused the probe: ${await answer.text()}`);
}

function delimited(writer: BinaryWriter, number: number): BinaryWriter {
  return writer.tag(number, WireType.LengthDelimited);
}

class Prober {
  constructor(
    private readonly messages: Messages,
    private readonly filling: Filling,
    private readonly identity: Readonly<Record<string, string>>,
    private readonly writer: BinaryWriter,
  ) {}

  message(type: string): void {
    const { writer, filling } = this;
    writer.fork();
    if (type === 'Quantity') delimited(writer, 1).string(`${filling.int}m`);
    else if (type === 'Time') writer.tag(1, WireType.Varint).int64(filling.int % 2n ** 31n);
    else if (type === 'MicroTime') {
      writer.tag(1, WireType.Varint).int64(filling.int % 2n ** 31n);
      writer.tag(2, WireType.Varint).int32(filling.text.length * 1_234_000);
    } else if (type === 'FieldsV1') delimited(writer, 1).string('{"f:spec":{}}');
    else if (type === 'IntOrString') this.#intOrString();
    else for (const field of this.messages.get(type) ?? []) this.#field(type, field);
    writer.join();
  }

  #intOrString(): void {
    const isText = this.filling.items > 1;
    this.writer.tag(1, WireType.Varint).bool(isText);
    if (isText) delimited(this.writer, 3).string(this.filling.text);
    else this.writer.tag(2, WireType.Varint).int64(BigInt.asIntN(32, this.filling.int));
  }

  #field(message: string, { number, name, container, type }: ProtoField): void {
    const fixed = message === 'ObjectMeta' ? this.identity[name] : undefined;
    for (let i = 0; i < (container ? this.filling.items : 1); i++) {
      if (container === '{}') {
        delimited(delimited(this.writer, number).fork(), 1).string(i === 0 ? 'key' : '__proto__');
        this.#value(2, type);
        this.writer.join();
      } else this.#value(number, type, fixed);
    }
  }

  #value(number: number, type: string, text = this.filling.text): void {
    const { writer, filling } = this;
    if (type === 'int') writer.tag(number, WireType.Varint).int64(filling.int);
    else if (type === 'bool') writer.tag(number, WireType.Varint).bool(filling.int !== 0n);
    else if (type === 'string') delimited(writer, number).string(text);
    else {
      delimited(writer, number);
      this.message(type);
    }
  }
}
