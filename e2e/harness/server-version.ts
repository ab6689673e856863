import { execFileSync } from 'node:child_process';
import { findBinaries } from '@kcm/envtest';

// Jest must know what to skip before any cluster starts, so the program is asked and not the API.
const { apiserver } = await findBinaries();
const banner = execFileSync(apiserver, ['--version'], { encoding: 'utf8' });
const minorOf = (version: string) => Number(/1\.(\d+)/.exec(version)?.[1]);

/** Whether the tests' apiserver is of a version, such as `1.33`, or a later one. */
export function serverIsAtLeast(version: string): boolean {
  return minorOf(banner) >= minorOf(version);
}
