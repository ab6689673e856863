import assert from 'node:assert/strict';
import fc from 'fast-check';
import { parseSchedule } from '../../../packages/workloads/cronjob/src/schedule.js';
import { Timetable } from '../../../packages/workloads/cronjob/src/timetable.js';
import { mutated } from '../mutation.js';
import { bothAccept, outcomeOf, REFUSED, saying, target } from '../target.js';

const FIELDS = [
  { name: 'minutes', min: 0, max: 59, words: [] },
  { name: 'hours', min: 0, max: 23, words: [] },
  { name: 'days', min: 1, max: 31, words: [] },
  { name: 'months', min: 1, max: 12, words: 'janfebmaraprmayjunjulaugsepoctnovdec'.match(/.../g) },
  { name: 'weekdays', min: 0, max: 6, words: 'sunmontuewedthufrisat'.match(/.../g) },
];
const RANGE = /^(?:([*?])(?:-[^/]*)?|(\+?\d+|[a-z]{3})(?:-(\+?\d+|[a-z]{3}))?)(?:\/\+?(\d+))?$/;
const FROM = Date.parse('2030-02-27T23:58:30Z');

/** A second reading of one field, which marks its values one by one. */
function valuesIn(text: string, { min, max, words }): number[] | typeof REFUSED {
  const marked = new Set<number>();
  const numberOf = (word: string): number =>
    words.includes(word) ? words.indexOf(word) + min : +word;
  for (const range of text.toLowerCase().split(',').filter(Boolean)) {
    const [match, all, from, to, step] = RANGE.exec(range) ?? [];
    const first = all ? min : numberOf(from);
    const last = all || (step && !to) ? max : numberOf(to ?? from);
    const stride = BigInt(step ?? 1);
    const isInRange = first >= min && last <= max && first <= last;
    if (!match || !isInRange || stride < 1n || stride >= 2n ** 63n) return REFUSED;
    for (let value = first; value <= last; value += Number(stride)) marked.add(value);
  }
  return [...marked].sort((a, b) => a - b);
}

const fieldText = ({ min, max, words }) => {
  const number = fc.integer({ min, max });
  const range = fc.oneof(
    fc.constantFrom('*', '?', ...words),
    number,
    fc.tuple(number, number).map((ends) => ends.sort((a, b) => a - b).join('-')),
  );
  const stepped = fc
    .tuple(range, fc.constantFrom('', '', '/1', '/2', '/7'))
    .map((all) => all.join(''));
  return fc.array(stepped, { minLength: 1, maxLength: 2 }).map(String);
};
const times = fc.oneof(
  { weight: 5, arbitrary: fc.tuple(...FIELDS.map(fieldText)).map((all) => all.join(' ')) },
  { weight: 1, arbitrary: fc.constantFrom('@daily', '@weekly', '@every 1h30m', '@every 1ms') },
);
const valid = fc
  .tuple(fc.constantFrom('', '', '', 'TZ=UTC ', 'CRON_TZ=Asia/Tokyo '), times)
  .map((all) => all.join(''));

export const cron = target(mutated(valid, [...'*?/-,+ 079@', 'JAN', 'sat', 'TZ=']), (text) => {
  const isOwn = saying(/neither five fields|or a range within|a duration/);
  const parsed = outcomeOf(() => parseSchedule(text), isOwn);
  if (!/@|TZ=/.test(text)) {
    const words = text.match(/\P{White_Space}+/gu) ?? [];
    const values = words.length === 5 ? FIELDS.map((one, i) => valuesIn(words[i], one)) : [REFUSED];
    if (!bothAccept(parsed, values.includes(REFUSED) ? REFUSED : values)) return;
    assert.deepEqual(
      FIELDS.map(({ name }) => parsed[name]),
      values,
    );
  }
  if (parsed === REFUSED) return;
  // Looking back from the next time must find that one alone.
  const timetable = new Timetable(parsed, () => 0, FROM);
  const next = timetable.next(FROM);
  if (next !== undefined) assert.deepEqual(timetable.between(FROM, next, 2), [next]);
});
