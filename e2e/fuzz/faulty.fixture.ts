import fc from 'fast-check';
import { outcomeOf, saying, target } from './target.js';

/** A parser that goes wrong in its third case. */
function faulty(fault) {
  let calls = 0;
  return target(fc.string(), () => (++calls === 3 ? fault() : undefined));
}

function hoard(make) {
  for (const kept = []; ;) kept.push(make());
}

export const TARGETS = {
  backtracking: faulty(() => /^(a+)+$/.test(`${'a'.repeat(99)}!`)),
  unanswered: faulty(() => new Promise(() => undefined)),
  heap: faulty(() => hoard(() => new Array(1000).fill(0.5))),
  buffers: faulty(() => hoard(() => Buffer.alloc(2 ** 16, 1))),
  accident: faulty(() => outcomeOf(() => BigInt(0.5), saying(/is not a quantity/))),
};
