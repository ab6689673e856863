import { expect, it } from '@jest/globals';
import { createLogger } from './logger.js';

function linesOf(options, log) {
  const lines: string[] = [];
  log(createLogger({ ...options, write: (line) => lines.push(line) }));
  return lines;
}

it.each(['text', 'json'])(
  'keeps a value from forging a line or steering a terminal, in %s',
  (format) => {
    const [line, ...more] = linesOf({ format }, (logger) =>
      logger.child({ a: 1 }).info({ name: 'x\nERROR \u001b[2J' }, 'Hello'),
    );
    expect(more).toEqual([]);
    expect(line.slice(0, -1)).not.toMatch(/\p{Cc}/u);
    expect(line).toMatch(/Hello/);
  },
);

it('writes fields after the message, and drops what is below its level', () => {
  const lines = linesOf({}, (logger) => {
    logger.debug({}, 'Hidden');
    logger.warn({ key: 'a/b', error: 'it broke' }, 'Failed');
  });
  expect(lines).toEqual([
    expect.stringMatching(/^\S+Z WARN {2}Failed key=a\/b error="it broke"\n$/),
  ]);
});
