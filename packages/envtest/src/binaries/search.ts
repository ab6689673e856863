import { accessSync, constants, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';

export interface SearchOptions {
  /** Told of each slow step. Default: a line on standard error. */
  readonly onProgress?: (message: string) => void;
  /** Where PATH, TMPDIR and the settings are read. Default: `process.env`. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  readonly signal?: AbortSignal;
}

/** Where to look for programs, and whom to tell. */
export interface Search extends Required<Omit<SearchOptions, 'signal'>> {
  readonly cache: string;
  readonly path: readonly string[];
  readonly signal?: AbortSignal;
}

export function searchFrom(options: SearchOptions): Search {
  const { env = process.env, signal } = options;
  const { onProgress = (message) => process.stderr.write(`envtest: ${message}\n`) } = options;
  const caches = env.XDG_CACHE_HOME || join(env.HOME || homedir(), '.cache');
  const cache = resolve(env.KCM_ENVTEST_CACHE || join(caches, 'kcm-envtest'));
  return {
    env,
    signal,
    onProgress,
    cache,
    path: (env.PATH ?? '').split(delimiter).filter(Boolean),
  };
}

/** The program's absolute path in the first of the directories that has it. */
export function which(name: string, directories: readonly string[]): string | undefined {
  return directories.map((directory) => resolve(directory, name)).find(isProgram);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
