import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

interface Manifest {
  readonly name: string;
  readonly private?: boolean;
  readonly exports: Readonly<Record<string, Readonly<Record<'@kcm/source' | 'types', string>>>>;
  readonly dependencies?: Readonly<Record<string, string>>;
  readonly peerDependencies?: Readonly<Record<string, string>>;
}

/** A package in packages/. */
export interface Library extends Manifest {
  readonly directory: string;
}

/** The libraries that are packed. */
export function libraries(): Library[] {
  return allLibraries().filter((library) => !library.private);
}

/** The libraries that only a family's controllers share. Each controller's dist gets a copy. */
export function privateLibraries(): Library[] {
  return allLibraries().filter((library) => library.private);
}

function allLibraries(): Library[] {
  return packagesIn(join(ROOT, 'packages')).map((directory) => {
    const manifest = readFileSync(join(directory, 'package.json'), 'utf8');
    return { ...(JSON.parse(manifest) as Manifest), directory };
  });
}

/** A folder without a manifest is a family of packages. */
export function packagesIn(folder: string): string[] {
  if (existsSync(join(folder, 'package.json'))) return [folder];
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && entry.name !== 'node_modules')
    .flatMap(({ name }) => packagesIn(join(folder, name)));
}
