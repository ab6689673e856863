import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdir, rm } from 'node:fs/promises';
import { resolve } from 'node:path';
import { endOf, letProcessExit } from './daemon.js';

/** The programs that write there are dying at the same moment, so one pass may not be enough. */
const JANITOR = 'read -r _; rm -rf "$1"; sleep 1; rm -rf "$1"';

export interface Scratch {
  readonly path: string;
  remove(): Promise<void>;
}

/** A private directory that goes when it is removed or this process ends, even by SIGKILL. */
export async function makeScratch(parent: string, prefix: string): Promise<Scratch> {
  const path = resolve(parent, `${prefix}${randomBytes(6).toString('hex')}`);
  const janitor = spawn('/bin/sh', ['-c', JANITOR, 'janitor', path], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const ended = endOf(janitor);
  letProcessExit(janitor);
  const dismiss = async (): Promise<void> => {
    janitor.ref();
    janitor.kill('SIGKILL');
    await ended;
  };
  await mkdir(path, { recursive: true, mode: 0o700 }).catch(async (error: unknown) => {
    await dismiss();
    throw error;
  });
  return {
    path,
    async remove() {
      await rm(path, { recursive: true, force: true, maxRetries: 3 });
      await dismiss();
    },
  };
}
