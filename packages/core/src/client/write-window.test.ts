import { expect, it } from '@jest/globals';
import { NetworkError } from '../transport/errors.js';
import { ApiError } from './errors.js';
import { TimedWrite } from './write-window.js';

it.each([
  ['a cut connection', true, new NetworkError('cut', { sent: true })],
  ["a load balancer's 502", true, new ApiError(502, {})],
  ["a load balancer's 504", true, new ApiError(504, {})],
  ['a refused connection', false, new NetworkError('refused', { sent: false })],
  ["a webhook's 500", false, new ApiError(500, {})],
  ['a conflict', false, new ApiError(409, {})],
])('after %s the server may still be at work on a write: %s', (_, isAtWork, error) => {
  const heard = [];
  const window = {
    timeoutMs: () => 600_000,
    onTimedOut: () => heard.push('timed out'),
    onUnanswered: () => heard.push('unanswered'),
  };
  new TimedWrite(window, 900_000).failed(error);
  expect(heard).toEqual(isAtWork ? ['unanswered'] : []);
});
