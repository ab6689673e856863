import { DELIMITED, malformed, VARINT, type Cursor } from './cursor.js';

export type Fields = Record<string, unknown>;

/** How to read one value. */
export interface ValueReader {
  readonly wireType: number;
  readonly read: (cursor: Cursor) => unknown;
}

/** How to read one field into the object that is being built. */
export interface Step {
  readonly wireType: number;
  readonly apply: (cursor: Cursor, into: Fields) => void;
}

/** Steps by field number. A field without one is skipped. */
export type Plan = readonly (Step | undefined)[];

/** Reads fields up to the cursor's end. */
export function readFields(plan: Plan, cursor: Cursor, into: Fields): Fields {
  while (cursor.at < cursor.end) {
    const tag = cursor.varint();
    const step = plan[tag >>> 3];
    if (tag < 8 || tag > 0xffffffff) throw malformed('an impossible field number');
    if (!step) cursor.skip(tag & 7);
    else if (step.wireType === (tag & 7)) step.apply(cursor, into);
    else throw malformed('a field of the wrong type');
  }
  return into;
}

/** Reads a message that is preceded by its length. */
export function readNested(plan: Plan, cursor: Cursor, into: Fields): Fields {
  const outerEnd = cursor.end;
  cursor.end = cursor.valueEnd();
  readFields(plan, cursor, into);
  cursor.end = outerEnd;
  return into;
}

export const STRING: ValueReader = { wireType: DELIMITED, read: (cursor) => cursor.string() };
export const INT: ValueReader = { wireType: VARINT, read: (cursor) => cursor.varint() };
export const BOOL: ValueReader = { wireType: VARINT, read: (cursor) => cursor.varint() !== 0 };

/** The plan for a small fixed message, whose fields are numbered from 1 in the order given. */
export function planOf(fields: Readonly<Record<string, ValueReader>>): Plan {
  const steps = Object.entries(fields).map(([name, { wireType, read }]): Step => ({
    wireType,
    apply: (cursor, into) => (into[name] = read(cursor)),
  }));
  return [undefined, ...steps];
}

export function messageReader(plan: Plan, convert?: (fields: Fields) => unknown): ValueReader {
  return {
    wireType: DELIMITED,
    read: convert
      ? (cursor) => convert(readNested(plan, cursor, {}))
      : (cursor) => readNested(plan, cursor, {}),
  };
}
