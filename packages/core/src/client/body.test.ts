import { Readable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { afterEach, beforeEach, describe, expect, it, jest } from '@jest/globals';
import { jsonCodec } from '../codec/json-codec.js';
import { streamBody } from './body.js';

beforeEach(() => jest.useFakeTimers({ doNotFake: ['nextTick', 'setImmediate'] }));
afterEach(() => jest.useRealTimers());

const line = (n) => `{"type":"ADDED","object":${n}}\n`;

/** A watch that has delivered the event 0, and gathers until it meets the event 1000. */
async function gathering(read = () => undefined) {
  const body = new Readable({ read });
  const received = [];
  const receive = ({ object }) => received.push(object);
  const gatherMs = () => (received.includes(1000) ? 0 : 50);
  const ended = streamBody(body, jsonCodec(false).watch(), receive, gatherMs);
  const send = async (...texts) => {
    for (const text of texts) body.push(Buffer.from(text));
    await setImmediate();
  };
  await send(line(0));
  return { body, received, ended, send };
}

describe('a watch that may gather', () => {
  it('holds events for 50 ms, and no longer once told not to', async () => {
    const { received, send } = await gathering();
    await send(line(1), line(1000));
    jest.advanceTimersByTime(49);
    expect(received).toEqual([0]);
    jest.advanceTimersByTime(1);
    await send(line(2));
    expect(received).toEqual([0, 1, 1000, 2]);
  });

  it('does not hold an event that comes after a lull, even in pieces', async () => {
    const { received, send } = await gathering();
    jest.advanceTimersByTime(50);
    await send(line(1).slice(0, 5), line(1).slice(5));
    expect(received).toEqual([0, 1]);
  });

  it('keeps up with a flood', async () => {
    const { received, send } = await gathering();
    await send(...Array.from({ length: 130 }, (_, i) => line(i + 1)));
    expect(received).toEqual([...Array(129).keys()]);
  });

  it('asks its source for more once for each batch', async () => {
    const read = jest.fn();
    const { send } = await gathering(read);
    read.mockClear();
    for (const n of [1, 2, 3]) await send(line(n));
    expect(read).toHaveBeenCalledTimes(0);
    jest.advanceTimersByTime(50);
    await send();
    expect(read).toHaveBeenCalledTimes(1);
  });

  it('lets no chunk overtake one that the stream still holds', async () => {
    const { body, received, send } = await gathering();
    body.pause().push(line(1));
    await send(line(2));
    body.resume();
    await send();
    jest.advanceTimersByTime(50);
    expect(received).toEqual([0, 1, 2]);
  });

  it.each([
    ['ends', (body) => body.push(null), undefined],
    ['is cut', (body) => body.destroy(new Error('cut')), 'the answer was cut short: cut'],
  ])('hands over what it holds when it %s', async (_, end, failure) => {
    const { body, received, ended, send } = await gathering();
    await send(line(1), line(2));
    end(body);
    expect([await ended.catch(({ message }) => message), received]).toEqual([failure, [0, 1, 2]]);
  });

  it('hands over nothing after an event that it cannot read', async () => {
    const { received, ended, send } = await gathering();
    await send(line(1), 'nonsense\n', line(2));
    jest.advanceTimersByTime(50);
    await expect(ended).rejects.toThrow('not valid JSON');
    await send(line(3));
    expect(received).toEqual([0, 1]);
  });
});
