import { forEachContainer } from '../api/values.js';

/** Without a quantifier, so that V8 can skip through a text. */
const MAYBE_DISTANT = /[-\d]\d\d\d\d-\d\d-\d\dT/;
const DISTANT = /^([-\d])\d{4,}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$/;
const TIME_FIELD = /(?:Time|Timestamp|At|^timeAdded)$/;
/** The fields of built-in kinds whose keys and values are the user's own text. */
const FREE_FORM = new Set([
  'annotations',
  'attachmentMetadata',
  'data',
  'extra',
  'openAPIV3Schema',
  'options',
  'parameters',
  'volumeAttributes',
]);

/**
 * A protobuf client can store a time whose year is not 0 to 9999. The apiserver then writes it in JSON,
 * where neither `Date` nor the apiserver itself can read it. This makes it the nearest time that they can.
 * @param parsed What `text` parses to. It is edited.
 */
export function withNearestTimes(text: string, parsed: unknown): unknown {
  if (!MAYBE_DISTANT.test(text)) return parsed;
  const freeForm = new Set<unknown>();
  forEachContainer(parsed, (container) => {
    if (freeForm.has(container)) return false;
    for (const [key, value] of Object.entries(container)) {
      if (FREE_FORM.has(key)) freeForm.add(value);
      const match = typeof value === 'string' && TIME_FIELD.test(key) && DISTANT.exec(value);
      if (!match) continue;
      const [, sign, fraction = ''] = match;
      container[key] =
        `${sign === '-' ? '0000-01-01T00:00:00' : '9999-12-31T23:59:59'}${fraction}Z`;
    }
    return true;
  });
  return parsed;
}
