import { expect, it } from '@jest/globals';
import { createLogger } from './logger.js';

function linesOf(options, log) {
  const lines: string[] = [];
  log(createLogger({ ...options, write: (line) => lines.push(line) }));
  return lines;
}

it.each(['text', 'json', 'klog'])(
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

it("has klog's header, with the message and each text quoted", () => {
  const lines = linesOf({ format: 'klog', level: 'debug' }, (logger) => {
    for (const level of ['debug', 'info', 'warn', 'error']) logger[level]({ a: 'b', n: 1 }, 'Hi');
  });
  expect(lines.map((line) => line[0]).join('')).toBe('IIWE');
  expect(lines[0]).toMatch(/^I\d{4} \d\d:\d\d:\d\d\.\d{6} [ \d]{7} \S+:\d+\] "Hi" a="b" n=1\n$/);
});

it('turns debug entries on and off while it runs, in its children too', () => {
  let isOn = false;
  const lines = linesOf({ isDebugOn: () => isOn }, (logger) => {
    const child = logger.child({});
    for (isOn of [false, true, false]) child.debug({ isOn }, 'Detail');
    child.info({}, 'News');
  });
  expect(lines).toEqual([expect.stringContaining('isOn=true'), expect.stringContaining('News')]);
});
