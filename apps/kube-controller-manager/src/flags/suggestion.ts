import { distance } from 'fastest-levenshtein';

/** The end of a message about an unknown name: `; did you mean X?`, or nothing if none is close. */
export function suggestion(unknown: string, known: readonly string[], prefix = ''): string {
  const typed = unknown.toLowerCase();
  const byDistance = known
    .map((name) => ({ name, edits: distance(typed, name.toLowerCase()) }))
    .sort((a, b) => a.edits - b.edits);
  const best =
    byDistance.find(({ edits }) => edits <= Math.min(3, typed.length / 3)) ??
    byDistance.find(({ name }) => typed.length > 2 && name.toLowerCase().includes(typed));
  return best ? `; did you mean ${prefix}${best.name}?` : '';
}
