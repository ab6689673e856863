/** A field such as `maxUnavailable`: a count, or a percentage of `total`. The caller rounds it as the field says. */
export function intOrPercent(amount: number | string | undefined, total: number): number {
  return typeof amount === 'string' ? (parseInt(amount, 10) * total) / 100 : (amount ?? 0);
}
