import { agree, EVERYTHING, type Shape } from '../api/shape.js';
import { isRecord, own } from '../api/values.js';

type Fields = Readonly<Record<string, unknown>>;

/** A field of an object, such as `data`, or of one of its sections, such as `status.phase`. */
interface Part {
  readonly section: string;
  readonly field?: string;
  readonly now: unknown;
  readonly before: unknown;
}

/**
 * Where two versions of an object differ. Versions share what they have in common, so it is found
 * once, by identity, and each of the many views of a kind then compares only those few parts.
 */
export class Difference {
  readonly #parts: Part[] = [];

  constructor(current: object, previous: object) {
    forEachChanged(current as Fields, previous as Fields, (section, now, before) => {
      if (!isRecord(now) || !isRecord(before)) {
        this.#parts.push({ section, field: undefined, now, before });
        return;
      }
      forEachChanged(now, before, (field, now, before) => {
        this.#parts.push({ section, field, now, before });
      });
    });
  }

  /** Whether the versions differ in anything that `shape` keeps. */
  touches(shape: Shape): boolean {
    for (const part of this.#parts) {
      const kept = keptOf(part, shape);
      if (kept && !agree(kept, part.now, part.before)) return true;
    }
    return false;
  }

  /** False only if `shape` keeps the very same of both. Unlike `touches`, it tells an empty part from an absent one. */
  mayTouch(shape: Shape): boolean {
    for (const part of this.#parts) if (keptOf(part, shape)) return true;
    return false;
  }
}

function keptOf({ section, field }: Part, { fields: sections }: Shape): Shape | undefined {
  const kept = sections ? sections.get(section) : EVERYTHING;
  return kept?.fields && field !== undefined ? kept.fields.get(field) : kept;
}

function forEachChanged(
  now: Fields,
  before: Fields,
  visit: (name: string, now: unknown, before: unknown) => void,
): void {
  for (const name in now) if (now[name] !== before[name]) visit(name, now[name], own(before, name));
  for (const name in before) if (!Object.hasOwn(now, name)) visit(name, undefined, before[name]);
}
