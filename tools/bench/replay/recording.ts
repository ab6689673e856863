import { BinaryReader, BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import type { Copy } from './original.js';

export const PROTOBUF = 'application/vnd.kubernetes.protobuf';
const MAGIC = Buffer.from('k8s\0');

function fields(bytes: Uint8Array, number: number): Buffer[] {
  const found: Buffer[] = [];
  for (const reader = new BinaryReader(bytes); reader.pos < reader.len;) {
    const [tag, wireType] = reader.tag();
    if (tag === number) found.push(Buffer.from(reader.bytes()));
    else reader.skip(wireType);
  }
  return found;
}

function field(number: number, ...parts: (Uint8Array | string)[]): Buffer {
  const content = Buffer.concat(
    parts.map((part) => (typeof part === 'string' ? Buffer.from(part) : part)),
  );
  return Buffer.from(
    new BinaryWriter().tag(number, WireType.LengthDelimited).bytes(content).finish(),
  );
}

function enveloped(kind: string, ...content: Uint8Array[]): Buffer {
  return Buffer.concat([MAGIC, field(1, field(1, 'v1'), field(2, kind)), field(2, ...content)]);
}

/** One kind's objects of the original node, as the apiserver listed them, to be served for any number of copies. */
export class Recording {
  readonly #items: Buffer[];

  constructor(
    readonly contentType: string,
    list: Buffer,
    private readonly resourceVersion: string,
    private readonly copy: Copy,
  ) {
    this.#items = this.#isProtobuf
      ? fields(list.subarray(MAGIC.length), 2).flatMap((content) => fields(content, 2))
      : (JSON.parse(list.toString()) as { items: unknown[] }).items.map((item) =>
          Buffer.from(JSON.stringify(item)),
        );
  }

  get #isProtobuf(): boolean {
    return this.contentType.startsWith(PROTOBUF);
  }

  /** A page of about `limit` items. The continue token is the number of the next node. */
  page(from: number, nodes: number, limit: number): Buffer {
    const to = Math.min(nodes, from + Math.ceil(limit / this.#items.length));
    const items = Array.from({ length: to - from }, (_, i) => this.#copies(from + i)).flat();
    const next = to < nodes ? String(to) : '';
    const { resourceVersion } = this;
    if (this.#isProtobuf) {
      return enveloped(
        'List',
        field(1, field(2, resourceVersion), field(3, next)),
        ...items.map((item) => field(2, item)),
      );
    }
    return Buffer.from(
      `{"metadata":${JSON.stringify({ resourceVersion, continue: next })},"items":[${items.join()}]}`,
    );
  }

  /** Watch frames that say that each pod of a node has changed. */
  modifications(node: number): Buffer {
    const frames = this.#copies(node).flatMap((item) => {
      const event = Buffer.concat([
        field(1, 'MODIFIED'),
        field(2, field(1, enveloped('Pod', item))),
      ]);
      const length = Buffer.alloc(4);
      length.writeUInt32BE(event.length);
      return [length, event];
    });
    return Buffer.concat(frames);
  }

  #copies(node: number): Buffer[] {
    return this.#items.map(this.copy(node));
  }
}
