import { EVERYTHING, type Shape } from '../../api/shape.js';
import { timestamp } from '../../time/timestamp.js';
import { parseJson } from '../json.js';
import { DELIMITED } from './cursor.js';
import { fieldsOf, type Field } from './fields.js';
import {
  BOOL,
  INT,
  messageReader,
  planOf,
  readNested,
  STRING,
  type Fields,
  type Plan,
  type Step,
  type ValueReader,
} from './message.js';

/** RFC 3339 spells the years 0 to 9999. Protobuf stores any other too, which we read as the nearest. */
const FIRST_SECOND = -62_167_219_200;
const LAST_SECOND = 253_402_300_799;

/** The types that JSON shows as one value, though protobuf makes a message of some. */
const SCALARS = new Map([
  ['string', STRING],
  ['int', INT],
  ['bool', BOOL],
  ['MicroTime', messageReader(planOf({ seconds: INT, nanos: INT }), microTime)],
  ['Quantity', messageReader(planOf({ text: STRING }), ({ text }) => text)],
  [
    'IntOrString',
    messageReader(planOf({ isText: BOOL, int: INT, text: STRING }), ({ isText, int, text }) =>
      isText ? text : int,
    ),
  ],
  [
    'FieldsV1',
    messageReader(planOf({ json: STRING }), ({ json }) =>
      json ? parseJson(json as string) : undefined,
    ),
  ],
]);

function nearestTime(seconds: number): string {
  return timestamp(Math.min(Math.max(seconds, FIRST_SECOND), LAST_SECOND) * 1000);
}

function microTime({ seconds, nanos = 0 }: Fields): string | undefined {
  if (typeof seconds !== 'number') return undefined;
  const micros = Math.min(Math.max(Math.floor(Number(nanos) / 1000), 0), 999_999);
  return `${nearestTime(seconds).slice(0, -1)}.${String(micros).padStart(6, '0')}Z`;
}

/** It remembers its last answer: siblings tend to share a time, and writing one out is slow. */
function timeReader(): ValueReader {
  let last: { seconds?: unknown; text?: string } = {};
  return messageReader(planOf({ seconds: INT }), ({ seconds }) => {
    if (typeof seconds !== 'number') return undefined;
    if (seconds === last.seconds) return last.text;
    last = { seconds, text: nearestTime(seconds) };
    return last.text;
  });
}

/** Whether the table knows every field that `shape` names. A newer field can only be read from JSON. */
export function canDecode(message: string, shape: Shape): boolean {
  if (!shape.fields) return true;
  const fields = namedFields(message);
  return [...shape.fields].every(([name, inner]) => {
    const field = fields.find((one) => one.name === name);
    return field !== undefined && (field.container === 'map' || canDecode(field.type, inner));
  });
}

function namedFields(message: string): Field[] {
  return (fieldsOf(message) ?? []).flatMap((field) =>
    field.name ? [field] : namedFields(field.type),
  );
}

/** The plan that builds what `project` would keep of the message's JSON, and touches nothing else. */
export function planFor(message: string, shape: Shape): Plan {
  const plan: (Step | undefined)[] = [];
  for (const field of fieldsOf(message) ?? []) {
    while (plan.length < field.number) plan.push(undefined);
    plan[field.number] = stepFor(field, shape);
  }
  return plan;
}

function stepFor({ name, type, container, keepsZero }: Field, parent: Shape): Step | undefined {
  if (name === undefined) {
    const plan = planFor(type, parent);
    if (!plan.some(Boolean)) return undefined;
    return { wireType: DELIMITED, apply: (cursor, into) => readNested(plan, cursor, into) };
  }
  const shape = parent.fields ? parent.fields.get(name) : EVERYTHING;
  if (!shape) return undefined;
  if (container === 'map') return mapStep(name, readerFor(type, EVERYTHING), shape);
  if (container === 'list')
    return listStep(
      name,
      shape.where ? filtering(type, shape, shape.where) : readerFor(type, shape),
    );
  const { wireType, read } = readerFor(type, shape);
  return {
    wireType,
    apply(cursor, into) {
      const value = read(cursor);
      if (keepsZero ? value !== undefined : value) into[name] = value;
    },
  };
}

function readerFor(type: string, shape: Shape): ValueReader {
  if (type === 'Time') return timeReader();
  const hasIncidentals = [...(shape.fields?.values() ?? [])].some((one) => one.isIncidental);
  if (hasIncidentals) return sparing(type, shape);
  return SCALARS.get(type) ?? messageReader(planFor(type, shape));
}

/** Reads the incidental fields in a second pass, and only if the first found something. */
function sparing(type: string, { fields }: Shape): ValueReader {
  const planWhere = (isIncidental: boolean): Plan =>
    planFor(type, {
      fields: new Map([...(fields ?? [])].filter(([, one]) => !!one.isIncidental === isIncidental)),
    });
  const [essential, incidental] = [planWhere(false), planWhere(true)];
  return {
    wireType: DELIMITED,
    read(cursor) {
      const start = cursor.at;
      const found = readNested(essential, cursor, {});
      if (Object.keys(found).length === 0) return found;
      cursor.at = start;
      return readNested(incidental, cursor, found);
    },
  };
}

/** Reads the one field that decides, and the rest only of an item that passes. */
function filtering(
  type: string,
  shape: Shape,
  { field, values }: NonNullable<Shape['where']>,
): ValueReader {
  const deciding = planFor(type, { fields: new Map([[field, EVERYTHING]]) });
  const whole = planFor(type, shape);
  return {
    wireType: DELIMITED,
    read(cursor) {
      const start = cursor.at;
      if (!values.includes(readNested(deciding, cursor, {})[field] as string)) return undefined;
      cursor.at = start;
      return readNested(whole, cursor, {});
    },
  };
}

function listStep(name: string, { wireType, read }: ValueReader): Step {
  return {
    wireType,
    apply(cursor, into) {
      const item = read(cursor);
      const list = into[name] as unknown[] | undefined;
      // A literal has no spare room, which `push` would give it. Most lists have one item.
      if (!list) into[name] = item === undefined ? [] : [item];
      else if (item !== undefined) list.push(item);
    },
  };
}

function mapStep(name: string, valueReader: ValueReader, { fields: keys }: Shape): Step {
  const entry = planOf({ key: STRING, value: valueReader });
  const keyOnly = planOf({ key: STRING });
  return {
    wireType: DELIMITED,
    apply(cursor, into) {
      const map = (into[name] ??= {}) as Fields;
      const start = cursor.at;
      if (keys && !keys.has(readNested(keyOnly, cursor, {}).key as string)) return;
      cursor.at = start;
      const { key = '', value = '' } = readNested(entry, cursor, {});
      if (key !== '__proto__') map[key as string] = value;
      else
        Object.defineProperty(map, key, {
          value,
          enumerable: true,
          writable: true,
          configurable: true,
        });
    },
  };
}
