import { existsSync } from 'node:fs';
import { mkdir, rename, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pause, systemClock } from '@kcm/core';
import { makeScratch } from '../control-plane/scratch.js';
import type { Search } from './search.js';

const HEARTBEAT_MS = 1000;
const ABANDONED_AFTER_MS = 15_000;
const RETRY_MS = 200;
const PROGRESS_EVERY_MS = 10_000;

/**
 * Has `fill` build a directory aside, and moves it into the cache under the name that it returns.
 * The move is atomic, so nobody ever sees half an installation.
 */
export async function addToCache(
  search: Search,
  what: string,
  fill: (target: string, scratch: string) => Promise<string>,
): Promise<string> {
  const scratch = await makeScratch(search.cache, '.installing-');
  const startedAt = performance.now();
  const seconds = (): number => Math.round((performance.now() - startedAt) / 1000);
  search.onProgress(`installing ${what} (first run only)`);
  const ticker = setInterval(() => {
    search.onProgress(`still installing, after ${seconds()} s`);
  }, PROGRESS_EVERY_MS);
  try {
    const target = join(scratch.path, 'target');
    const entry = join(search.cache, await fill(target, scratch.path));
    await rename(target, entry).catch((error: unknown) => {
      if (!existsSync(entry)) throw error;
    });
    search.onProgress(`installed in ${entry} after ${seconds()} s`);
    return entry;
  } finally {
    clearInterval(ticker);
    await scratch.remove();
  }
}

/**
 * Runs `work` when no other process is installing. This only saves downloads: should two ever
 * get in at once, `addToCache` still keeps the cache whole.
 */
export async function inTurn<T>(search: Search, work: () => Promise<T>): Promise<T> {
  const lock = join(search.cache, '.lock');
  await mkdir(search.cache, { recursive: true });
  for (let tries = 0; !(await take(lock)); tries++) {
    if (tries === 0) search.onProgress('waiting for another process to finish installing');
    await pause(systemClock, RETRY_MS, search.signal);
    search.signal?.throwIfAborted();
  }
  const heartbeat = setInterval(() => {
    utimes(lock, new Date(), new Date()).catch(() => undefined);
  }, HEARTBEAT_MS);
  try {
    return await work();
  } finally {
    clearInterval(heartbeat);
    await rm(lock, { force: true });
  }
}

async function take(lock: string): Promise<boolean> {
  try {
    await writeFile(lock, '', { flag: 'wx' });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    const held = await stat(lock).catch(() => undefined);
    if (held && Math.abs(Date.now() - held.mtimeMs) > ABANDONED_AFTER_MS) {
      await rm(lock, { force: true });
    }
    return false;
  }
}
