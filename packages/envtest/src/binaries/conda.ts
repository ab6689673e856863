import { basename, join } from 'node:path';
import { Daemon } from '../control-plane/daemon.js';
import { addToCache, inTurn } from './cache.js';
import { searchFrom, which, type Search, type SearchOptions } from './search.js';

export const NO_INSTALLER = 'none of micromamba, mamba and conda is installed';

/** The installers at hand, quickest first. */
export function installersIn({ path, env }: Search): string[] {
  const onPath = ['micromamba', 'mamba', 'conda'].map((name) => which(name, path));
  // Their shell set-up defines a function and these variables, and may leave PATH alone.
  const named = [env.MAMBA_EXE, env.CONDA_EXE].map((file) => file && which(file, ['.']));
  return [...new Set([...onPath, ...named])].flatMap((file) => file || []);
}

/** Installs packages from conda-forge, and returns the cache entry that `nameOf` chose. */
export function installPackages(
  search: Search,
  installer: string,
  packages: readonly string[],
  nameOf: (bin: string) => Promise<string>,
): Promise<string> {
  const what = `${packages.join(', ')} with ${basename(installer)}`;
  return addToCache(search, what, async (target, scratch) => {
    const args = ['create', '-y', '-q', '-p', target, '--override-channels', '-c', 'conda-forge'];
    await new Daemon(installer, [...args, ...packages], scratch, search.env).done(search.signal);
    return nameOf(join(target, 'bin'));
  });
}

/**
 * The path of another program that tests need, from the cache or else installed from conda-forge:
 * `installProgram('helm', 'kubernetes-helm=3.19')`. PATH is not used, since its version is unknown.
 */
export async function installProgram(
  name: string,
  condaPackage: string,
  options: SearchOptions = {},
): Promise<string> {
  const search = searchFrom(options);
  const entry = `package-${encodeURIComponent(condaPackage.replace('=', '-'))}`;
  const cached = (): string | undefined => which(name, [join(search.cache, entry, 'bin')]);
  const install = async (): Promise<string | undefined> => {
    const [installer] = installersIn(search);
    if (!installer) throw new Error(`cannot install ${name}: ${NO_INSTALLER}`);
    await installPackages(search, installer, [condaPackage], () => Promise.resolve(entry));
    return cached();
  };
  const program = cached() ?? (await inTurn(search, async () => cached() ?? install()));
  if (!program) throw new Error(`${condaPackage} has no program named ${name}`);
  return program;
}
