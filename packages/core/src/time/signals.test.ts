import { getEventListeners } from 'node:events';
import { describe, expect, it } from '@jest/globals';
import { LightSignal } from './light-signal.js';
import { onAbort } from './signals.js';

describe.each([
  [
    "Node's signal",
    (one = new AbortController()) => [one, one.signal, (call) => onAbort(one.signal, call)],
  ],
  ['a light signal', (one = new LightSignal()) => [one, one, (call) => one.onAbort(call)]],
])('listening to %s', (_, make) => {
  it('calls each listener once, with the first reason in place', () => {
    const [controller, signal, when] = make();
    const heard = [];
    const listen = (name) => when(() => heard.push(`${name} ${signal.reason}`));
    listen('early');
    listen('gone')();
    when(() => {
      dropped();
      listen('meanwhile');
    });
    const dropped = listen('dropped');
    controller.abort('first');
    controller.abort('second');
    listen('late');
    expect(heard).toEqual(['early first', 'meanwhile first', 'late first']);
  });
});

it("puts one listener on Node's signal, however many wait", () => {
  const { signal } = new AbortController();
  for (let i = 0; i < 100; i++) onAbort(signal, () => i);
  expect(getEventListeners(signal, 'abort')).toHaveLength(1);
});
