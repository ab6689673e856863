import { FIELD_TABLE } from './field-table.generated.js';

/** One field of a message, and how JSON shows it. */
export interface Field {
  readonly number: number;
  /** Absent for a struct whose fields JSON puts directly in its parent. */
  readonly name?: string;
  readonly container?: 'list' | 'map';
  /** A scalar (`string`, `bool`, `int`) or the name of a message. */
  readonly type: string;
  /** Protobuf carries every zero value. JSON has it only for a pointer or a required field. */
  readonly keepsZero: boolean;
}

/** `number:name:type`, with `[]` or `{}` before the type of a list or map, and `!` after one that keeps zero. */
const ENTRY = /^(\d+):(\w*):(\[\]|\{\})?(\w+)(!?)$/;

export function fieldsOf(message: string): Field[] | undefined {
  if (!Object.hasOwn(FIELD_TABLE, message)) return undefined;
  return FIELD_TABLE[message]?.split(' ').map((entry) => {
    const [, number, name, container, type = '', zero] = ENTRY.exec(entry) ?? [];
    return {
      number: Number(number),
      name: name === '' ? undefined : name,
      container: container === '[]' ? 'list' : container === '{}' ? 'map' : undefined,
      type,
      keepsZero: zero === '!',
    };
  });
}
