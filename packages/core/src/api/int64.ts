/** A number in an annotation or label, read as Go reads it. Anything but a decimal 64-bit integer gives `undefined`. */
export function parseInt64(text: string | undefined): bigint | undefined {
  const [, sign = '', digits] = /^([+-]?)0*(\d{1,19})$/.exec(text ?? '') ?? [];
  if (digits === undefined) return undefined;
  const value = BigInt(sign + digits);
  return BigInt.asIntN(64, value) === value ? value : undefined;
}
