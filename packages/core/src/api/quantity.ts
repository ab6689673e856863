const NANO_DIGITS = 9;
const NANOS = 10n ** BigInt(NANO_DIGITS);
const DECIMAL_SUFFIXES = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const BINARY_SUFFIXES = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const SYNTAX = /^([+-]?)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d+)|([a-zA-Z]{0,2}))$/;
/** Far beyond any real quantity, and small enough that `1e999999999` cannot eat the heap. */
const MOST_DIGITS = 1000;

/** An exact amount such as `250m`, `1.5Gi` or `1e3`. Like Go, it rounds away from zero to whole nanos. */
export class Quantity {
  private constructor(
    /** The amount in billionths. */
    readonly nanos: bigint,
    /** Whether it prints with powers of 1024 where it can. */
    readonly binary: boolean,
    /** Whether it prints as `1e6` and not `1M`. */
    private readonly hasExponent = false,
  ) {}

  static readonly zero: Quantity = /* @__PURE__ */ new Quantity(0n, false);

  /** Throws a `RangeError` for anything that is not a quantity. */
  static parse(value: string | number | bigint): Quantity {
    const text = String(value).trim();
    const match = text.length <= MOST_DIGITS ? SYNTAX.exec(text) : null;
    const [, sign, whole = '', fraction = '', exponent, suffix = ''] = match ?? [];
    const binaryPower = BINARY_SUFFIXES.indexOf(suffix);
    const decimalPower = DECIMAL_SUFFIXES.indexOf(binaryPower > 0 ? '' : suffix);
    if (whole + fraction === '' || decimalPower < 0) {
      throw new RangeError(`${JSON.stringify(text.slice(0, 40))} is not a quantity`);
    }
    const shift = 3 * decimalPower + Number(exponent ?? 0) - fraction.length;
    if (shift > MOST_DIGITS) throw new RangeError(`the quantity ${text} is too large`);
    const digits = BigInt(whole + fraction) * 1024n ** BigInt(Math.max(0, binaryPower));
    const scale = 10n ** BigInt(Math.min(Math.abs(shift), 2 * MOST_DIGITS));
    const nanos = shift >= 0 ? digits * scale : divideOutward(digits, scale);
    return new Quantity(sign === '-' ? -nanos : nanos, binaryPower > 0, exponent !== undefined);
  }

  static fromMillis(millis: bigint, { binary = false } = {}): Quantity {
    return new Quantity(millis * 1_000_000n, binary);
  }

  /** The amount in thousandths, rounded away from zero. */
  get millis(): bigint {
    return divideOutward(this.nanos, 1_000_000n);
  }

  equals(other: Quantity): boolean {
    return this.nanos === other.nanos;
  }

  /** Negative, zero or positive as this is less than, equal to or more than `other`. */
  compare(other: Quantity): number {
    return Number(this.nanos > other.nanos) - Number(this.nanos < other.nanos);
  }

  get isZero(): boolean {
    return this.nanos === 0n;
  }

  /** Like Go's, a sum prints in the format of its first term that is not zero. */
  plus(other: Quantity): Quantity {
    return (this.isZero ? other : this).withNanos(this.nanos + other.nanos);
  }

  minus(other: Quantity): Quantity {
    return (this.isZero ? other : this).withNanos(this.nanos - other.nanos);
  }

  /** Throws a `RangeError` unless `factor` is whole. */
  times(factor: number | bigint): Quantity {
    return this.withNanos(this.nanos * BigInt(factor));
  }

  /** The larger of the two, or this one if they are equal. */
  max(other: Quantity): Quantity {
    return other.nanos > this.nanos ? other : this;
  }

  private withNanos(nanos: bigint): Quantity {
    return new Quantity(nanos, this.binary, this.hasExponent);
  }

  /** The canonical spelling: no fraction, and the largest suffix that loses nothing. */
  toString(): string {
    if (this.nanos === 0n) return '0';
    const units = this.nanos / NANOS;
    if (this.binary && this.nanos % NANOS === 0n && (units >= 1024n || units <= -1024n)) {
      return withSuffix(units, 1024n, BINARY_SUFFIXES);
    }
    if (this.hasExponent) return withExponent(this.nanos);
    return withSuffix(this.nanos, 1000n, DECIMAL_SUFFIXES);
  }
}

function divideOutward(amount: bigint, divisor: bigint): bigint {
  return (amount + (amount < 0n ? 1n - divisor : divisor - 1n)) / divisor;
}

function withExponent(amount: bigint): string {
  let exponent = -NANO_DIGITS;
  for (; amount % 1000n === 0n; exponent += 3) amount /= 1000n;
  return exponent === 0 ? `${amount}` : `${amount}e${exponent}`;
}

function withSuffix(amount: bigint, base: bigint, suffixes: readonly string[]): string {
  let power = 0;
  for (; power < suffixes.length - 1 && amount % base === 0n; power++) amount /= base;
  return `${amount}${suffixes[power] ?? ''}`;
}
