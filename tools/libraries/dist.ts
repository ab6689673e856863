import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';
import ts from 'typescript';
import type { Library } from './libraries.js';

/** Compiles one source, and gives `write` each output under the path that it would have beside that source. */
type Emit = (source: string, write: (besideSource: string, text: string) => void) => void;

const srcOf = ({ directory }: Library): string => join(directory, 'src') + sep;

/** A library's dist: its own modules, and under `inlined/` those of private libraries that they import. */
export class Dist {
  constructor(
    private readonly library: Library,
    private readonly privateLibraries: readonly Library[],
  ) {}

  isOwn(path: string): boolean {
    return path.startsWith(srcOf(this.library));
  }

  /** Writes the outputs of these sources, and of every source that the outputs import. */
  fill(roots: readonly string[], emit: Emit): void {
    const sources = new Set(roots);
    // A set's iteration reaches what is added during it.
    for (const source of sources) {
      emit(source, (besideSource, text) => {
        const path = this.#place(besideSource);
        const isMap = path.endsWith('.map');
        // The tarball has no source of an inlined module for a map to point at.
        if (isMap && !this.isOwn(source)) return;
        mkdirSync(dirname(path), { recursive: true });
        const output = isMap
          ? JSON.stringify({
              ...(JSON.parse(text) as object),
              sources: [relative(dirname(path), source)],
            })
          : this.#relinked(text, source, sources);
        writeFileSync(path, output);
      });
    }
  }

  /** Points a module's imports at their places in dist, and adds their sources to `sources`. */
  #relinked(text: string, source: string, sources: Set<string>): string {
    let result = this.isOwn(source) ? text : text.replace(/^\/\/# sourceMappingURL=.*\n?/m, '');
    const { importedFiles } = ts.preProcessFile(text);
    for (const { fileName, pos } of importedFiles.toSorted((a, b) => b.pos - a.pos)) {
      const imported = this.#resolve(fileName, source);
      if (imported === undefined) continue;
      sources.add(imported);
      const path = relative(dirname(this.#place(source)), this.#place(imported));
      const specifier = path.replace(/^(?!\.\.\/)/, './').replace(/ts$/, 'js');
      result = result.slice(0, pos) + result.slice(pos).replace(fileName, specifier);
    }
    return result;
  }

  /** The source that a specifier names, unless it is in a package that is installed separately. */
  #resolve(specifier: string, importer: string): string | undefined {
    if (specifier.startsWith('.')) return join(importer, '..', specifier.replace(/js$/, 'ts'));
    for (const { name, directory, exports } of this.privateLibraries) {
      const entry = Object.entries(exports).find(([at]) => name + at.slice(1) === specifier);
      if (entry) return join(directory, entry[1]['@kcm/source']);
    }
    return undefined;
  }

  #place(path: string): string {
    const dist = join(this.library.directory, 'dist');
    if (this.isOwn(path)) return join(dist, relative(srcOf(this.library), path));
    const owner = this.privateLibraries.find((one) => path.startsWith(srcOf(one)));
    if (!owner) throw new Error(`${this.library.name} reaches into another package for ${path}`);
    return join(dist, 'inlined', basename(owner.directory), relative(srcOf(owner), path));
  }
}
