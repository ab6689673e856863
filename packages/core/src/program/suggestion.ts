import { distance } from 'fastest-levenshtein';

const MOST_EDITS = 3;

/** The known name that is a few keystrokes from `unknown`, if there is one. */
export function misspelling(unknown: string, known: readonly string[]): string | undefined {
  const [nearest] = known
    .map((name) => ({ name, edits: distance(unknown.toLowerCase(), name.toLowerCase()) }))
    .filter(({ edits }) => edits <= Math.min(MOST_EDITS, unknown.length / 3))
    .sort((a, b) => a.edits - b.edits);
  return nearest?.name;
}

/** The end of a message about an unknown name: `; did you mean X?`, or nothing if none is close. */
export function suggestion(unknown: string, known: readonly string[], prefix = ''): string {
  const best =
    misspelling(unknown, known) ??
    known.find((name) => unknown.length > 2 && name.includes(unknown.toLowerCase()));
  return best ? `; did you mean ${prefix}${best}?` : '';
}
