import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, jest } from '@jest/globals';
import { Metrics } from '../telemetry/metrics.js';
import { systemClock } from '../time/clock.js';
import { Connections } from './connections.js';

it('warns once that credentials cannot be renewed, when that has lasted 15 s', async () => {
  const server = createServer((_request, reply) => reply.end('{}'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const directory = mkdtempSync(join(tmpdir(), 'kcm-token-'));
  const file = join(directory, 'token');
  const config = { server: `http://127.0.0.1:${server.address().port}`, user: { token: { file } } };
  const monotonic = jest.spyOn(systemClock, 'monotonic');
  const logger = { debug: jest.fn(), warn: jest.fn() };
  const connections = new Connections(config, {}, new Metrics(), logger);
  const warningsAt = async (nowMs) => {
    monotonic.mockReturnValue(nowMs);
    await connections.shared.json({ path: '/api' });
    return logger.warn.mock.calls.length;
  };
  try {
    writeFileSync(file, 'first');
    await warningsAt(0);
    rmSync(file);
    expect(await warningsAt(60_000)).toBe(0);
    expect(await warningsAt(74_000)).toBe(0);
    expect(await warningsAt(75_000)).toBe(1);
    expect(await warningsAt(80_000)).toBe(1);
    expect(logger.warn).toHaveBeenCalledWith(
      { error: expect.stringContaining(file) },
      'Still using the old credentials',
    );

    writeFileSync(file, 'first');
    await warningsAt(90_000);
    rmSync(file);
    expect(await warningsAt(150_000)).toBe(1);
    expect(await warningsAt(165_000)).toBe(2);
  } finally {
    monotonic.mockRestore();
    connections.close();
    server.close();
    rmSync(directory, { recursive: true });
  }
});
