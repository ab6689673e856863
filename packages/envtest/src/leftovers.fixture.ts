import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from '@jest/globals';

/** Returns a function that makes empty directories, which go when the file's tests end. */
export function temporaryDirectories() {
  const root = mkdtempSync(join(tmpdir(), 'kcm-test-'));
  afterAll(() => rmSync(root, { recursive: true, force: true }));
  return () => mkdtempSync(join(root, 'd-'));
}

export function writeScript(path: string, body: string) {
  writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
}

/** The command lines of the processes that mention a directory. */
export function processesIn(directory: string) {
  const lines = execFileSync('ps', ['-A', '-ww', '-o', 'args='], { encoding: 'utf8' }).split('\n');
  return lines.filter((line) => line.includes(directory));
}

/** What clusters have left of themselves in the temporary directory that they were given. */
export function leftoversIn(directory: string) {
  const files = readdirSync(directory).filter((name) => name.startsWith('kcm-envtest-'));
  return [...files, ...processesIn(join(directory, 'kcm-envtest-'))];
}
