import assert from 'node:assert/strict';
import fc from 'fast-check';

/** A parser under test. */
export interface Target<Input = never> {
  readonly inputs: fc.Arbitrary<Input>;
  /** Throws unless the parser gives the right value or a clear error. */
  readonly check: (input: Input) => void | Promise<void>;
}

export function target<Input>(inputs: fc.Arbitrary<Input>, check: Target<Input>['check']) {
  return { inputs, check };
}

/** Stands for the value of a parser that gave a clear error. */
export const REFUSED = Symbol('refused');

/** What `parse` returns, or `REFUSED`. An error that is not one of the parser's own is thrown on. */
export function outcomeOf<T>(parse: () => T, isOwn: (error: Error) => boolean): T | typeof REFUSED {
  try {
    return parse();
  } catch (error) {
    if (isOwn(error as Error)) return REFUSED;
    throw error;
  }
}

/** The runtime throws RangeErrors too, so ours are known by their words. */
export function saying(words: RegExp): (error: Error) => boolean {
  return (error) => error instanceof RangeError && words.test(error.message);
}

/** Whether the parser and its oracle both have a value. It throws if only one has. */
export function bothAccept(actual: unknown, expected: unknown): boolean {
  const verdict = (outcome: unknown): string => (outcome === REFUSED ? 'refused' : 'accepted');
  assert.equal(verdict(actual), verdict(expected), `it is wrongly ${verdict(actual)}`);
  return actual !== REFUSED;
}
