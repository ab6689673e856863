import fc from 'fast-check';

type Edit = (text: string) => string;

const ODD_TEXT = ['\0', '\n', '\t', ' ', '\u00a0', '\ufeff', '\ud800', 'é', '__proto__'];
const ODD_NUMBERS = ['0', '-1', '9007199254740993', '9223372036854775808', '9'.repeat(400)];
/** Now and then long enough that work which grows with the square of the length counts as a hang. */
const repeats = fc.oneof(
  { weight: 160, arbitrary: fc.constant(1) },
  { weight: 30, arbitrary: fc.integer({ min: 2, max: 40 }) },
  { weight: 8, arbitrary: fc.constant(1500) },
  { weight: 1, arbitrary: fc.constant(100_000) },
);
const LONGEST = 500_000;

/** Valid inputs with up to four edits, which also splice in `tokens`. Some have none, and stay valid. */
export function mutated(valid: fc.Arbitrary<string>, tokens: readonly string[]) {
  return fc.tuple(valid, editsWith(tokens)).map(([original, edit]) => edit(original));
}

/** Functions that damage a text. Binary input is edited as Latin-1. */
export function editsWith(tokens: readonly string[]): fc.Arbitrary<Edit> {
  const inserted = fc.oneof(
    { weight: 4, arbitrary: fc.constantFrom(...tokens) },
    { weight: 1, arbitrary: fc.constantFrom(...ODD_TEXT, ...ODD_NUMBERS) },
    { weight: 1, arbitrary: fc.noBias(fc.nat(255)).map((code) => String.fromCharCode(code)) },
  );
  const kinds = fc.constantFrom('insert', 'replace', 'replace', 'delete', 'repeat', 'truncate');
  const edit = fc
    .tuple(kinds, fc.noBias(fc.nat()), fc.integer({ min: 1, max: 8 }), inserted, repeats)
    .map(([kind, position, length, token, times]): Edit => (text) => {
      const at = position % (text.length + 1);
      const [head, tail] = [text.slice(0, at), text.slice(at)];
      const many = (piece: string): string =>
        piece.repeat(Math.min(times, Math.floor(LONGEST / (piece.length || 1))));
      if (kind === 'insert') return head + many(token) + tail;
      if (kind === 'replace') return head + many(token) + tail.slice(token.length);
      if (kind === 'repeat') return head + many(tail.slice(0, length)) + tail;
      return kind === 'delete' ? head + tail.slice(length) : head;
    });
  return fc
    .array(edit, { maxLength: 4 })
    .map((edits) => (text) => edits.reduce((edited, apply) => apply(edited), text));
}
