/**
 * Orders two versions of one resource. They are decimal numbers too large for a double.
 * An aggregated API may use other text, which has no order: the answer is then `undefined`.
 */
export function compareVersions(a: string, b: string): number | undefined {
  if (!/^\d+$/.test(a) || !/^\d+$/.test(b)) return undefined;
  return a.length - b.length || (a < b ? -1 : a > b ? 1 : 0);
}
