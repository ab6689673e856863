/** A `metav1.Time`: RFC 3339 to the second, which is all that the apiserver stores. */
export function timestamp(epochMs: number): string {
  return `${new Date(epochMs).toISOString().slice(0, 19)}Z`;
}

/** A `metav1.MicroTime`, which the apiserver accepts only with exactly six fractional digits. */
export function microTimestamp(epochMs: number): string {
  return `${new Date(epochMs).toISOString().slice(0, 23)}000Z`;
}
