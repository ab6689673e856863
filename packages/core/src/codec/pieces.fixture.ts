import fc from 'fast-check';

/** The sizes of the first pieces of a body. */
export const cuts = fc.array(fc.integer({ min: 1, max: 20 }), { maxLength: 40 });

export function decodeInPieces(decoder, bytes: Buffer, sizes: number[]) {
  const items = [];
  let at = 0;
  for (const size of [...sizes, bytes.length]) {
    if (at < bytes.length) items.push(...decoder.push(bytes.subarray(at, (at += size))));
  }
  return { items, end: decoder.end() };
}
