import { describe, expect, it } from '@jest/globals';
import { consistently, eventually } from './eventually.js';

describe('eventually', () => {
  it('tries until the check neither throws nor returns false', async () => {
    const checks = [() => false, () => Promise.reject(new Error('not yet')), () => 0];
    expect(await eventually(() => checks.shift()())).toBe(0);
  });

  it('reports the last failure and the explanation, with a stack that leads to the caller', async () => {
    const options = { timeoutMs: 20, explain: () => 'more' };
    const error = await eventually(() => Promise.reject(new Error('no')), options).catch((e) => e);
    expect(error.message).toBe('still failing after 0.02 s: no\n\nmore');
    expect(error.stack).toMatch(/no\n\nmore\n.*eventually\.test\.ts/s);
  });

  it('gives up on a check that never settles', async () => {
    const waiting = eventually(() => new Promise(() => {}), { timeoutMs: 0 });
    await expect(waiting).rejects.toThrow('the check has not returned');
  });

  it('stops at a signal', async () => {
    const signal = AbortSignal.abort(new Error('enough'));
    await expect(eventually(() => false, { signal })).rejects.toThrow('enough');
  });
});

describe('consistently', () => {
  it('fails as soon as the check does', async () => {
    let calls = 0;
    await expect(consistently(() => ++calls < 3, { forMs: 60_000 })).rejects.toThrow('++calls < 3');
  });

  it('looks once more when the time is up', async () => {
    const startedAt = performance.now();
    let lastAt = 0;
    await consistently(() => (lastAt = performance.now()), { forMs: 50 });
    expect(lastAt - startedAt).toBeGreaterThan(49);
  });
});
