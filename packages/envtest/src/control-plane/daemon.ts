import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { basename, join } from 'node:path';
import { onAbort, pause, systemClock } from '@kcm/core';

const START_TIMEOUT_MS = 180_000;
const PROBE_EVERY_MS = 100;
const LOG_LINES_SHOWN = 8;

/**
 * Becomes the program, leaving behind a shell that kills the process group when standard input
 * closes. The kernel closes it however we die, which no signal handler could promise.
 */
const TETHER = 'exec 3<&0; (read -r _ <&3; kill -9 0) & exec "$@" </dev/null 3<&-';

/** A program lost the race for a port that was free a moment before. */
export class PortTakenError extends Error {}

/** A program that runs until it is killed or this process ends, and logs to a file. */
export class Daemon {
  readonly #name: string;
  readonly #logFile: string;
  readonly #child: ChildProcess;
  readonly #ended: Promise<void>;
  #ending?: string;

  constructor(
    program: string,
    args: readonly string[],
    directory: string,
    // Little is passed on, since etcd takes ETCD_* as flags and Go programs obey proxy settings.
    env: NodeJS.Dict<string> = { PATH: process.env.PATH, TMPDIR: directory },
  ) {
    this.#name = basename(program);
    this.#logFile = join(directory, `${this.#name}.log`);
    const log = openSync(this.#logFile, 'w');
    this.#child = spawn('/bin/sh', ['-c', TETHER, this.#name, program, ...args], {
      cwd: directory,
      env,
      detached: true,
      stdio: ['pipe', log, log],
    });
    closeSync(log);
    this.#ended = endOf(this.#child).then((ending) => {
      this.#ending = ending;
    });
    letProcessExit(this.#child);
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  /** Waits until `probe` says yes. If it never does, the program is killed and its log quoted. */
  async ready(probe: () => Promise<boolean>, signal?: AbortSignal): Promise<void> {
    const deadline = performance.now() + START_TIMEOUT_MS;
    try {
      while (!(await probe().catch(() => false))) {
        signal?.throwIfAborted();
        if (this.#ending !== undefined) throw this.#failure(this.#ending);
        if (performance.now() > deadline) {
          throw this.#failure(`was not ready within ${START_TIMEOUT_MS / 1000} s`);
        }
        await pause(systemClock, PROBE_EVERY_MS, signal);
      }
    } catch (error) {
      await this.kill();
      throw error;
    }
  }

  /** Waits for a program that is meant to end, and to succeed. */
  async done(signal?: AbortSignal): Promise<void> {
    this.#child.ref();
    const unlink = onAbort(signal, () => this.#child.kill('SIGKILL'));
    await this.#ended;
    unlink();
    if (this.#child.exitCode !== 0) throw this.#failure(this.#ending ?? 'failed');
  }

  /** Runs `work` while the program stands still. */
  async whileFrozen(work: () => Promise<void>): Promise<void> {
    this.#child.kill('SIGSTOP');
    await work().finally(() => this.#child.kill('SIGCONT'));
  }

  async kill(): Promise<void> {
    this.#child.ref();
    this.#child.kill('SIGKILL');
    await this.#ended;
  }

  log(): string {
    return readFileSync(this.#logFile, 'utf8');
  }

  #failure(what: string): Error {
    const lines = this.log().trim().split('\n');
    // etcd follows its complaint with pages of usage.
    const complaint = lines.findIndex((line) => /^(Error:|flag provided but)/.test(line));
    const shown = complaint < 0 ? lines.slice(-LOG_LINES_SHOWN) : [lines[complaint]];
    const message = `${this.#name} ${what}:\n${shown.join('\n')}`;
    return new (message.includes('address already in use') ? PortTakenError : Error)(message);
  }
}

/** Resolves, with words for how, when a child has ended or could not start. */
export function endOf(child: ChildProcess): Promise<string> {
  return new Promise((resolve) => {
    child.once('error', (error) => {
      resolve(`could not start (${error.message})`);
    });
    child.once('exit', (code, signal) => {
      resolve(signal ? `was ended by ${signal}` : `exited with code ${code ?? 0}`);
    });
  });
}

/** A test that forgets to stop its cluster still ends, and ending cleans up. */
export function letProcessExit(child: ChildProcess): void {
  child.unref();
  if (child.stdin instanceof Socket) child.stdin.unref();
}
