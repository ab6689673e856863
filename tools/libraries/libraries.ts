import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

interface Manifest {
  readonly name: string;
  readonly exports: Readonly<Record<string, Readonly<Record<'@kcm/source' | 'types', string>>>>;
  readonly dependencies?: Readonly<Record<string, string>>;
  readonly peerDependencies?: Readonly<Record<string, string>>;
}

/** A package in packages/. */
export interface Library extends Manifest {
  readonly directory: string;
}

export function libraries(): Library[] {
  return packagesIn(join(ROOT, 'packages')).map((directory) => {
    const manifest = readFileSync(join(directory, 'package.json'), 'utf8');
    return { ...(JSON.parse(manifest) as Manifest), directory };
  });
}

/** A folder without a manifest is a family of packages. */
function packagesIn(folder: string): string[] {
  if (existsSync(join(folder, 'package.json'))) return [folder];
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .flatMap(({ name }) => packagesIn(join(folder, name)));
}
