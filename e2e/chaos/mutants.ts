import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import type { Plugin } from 'esbuild';
import type { Breach } from './promises.js';

/** The program with one safeguard cut out of its source text. */
export interface Mutant {
  readonly without: string;
  /** From `packages/`. */
  readonly file: string;
  readonly text: string;
  readonly replacement: string;
  /** The promises that the safeguard keeps. A breach of another does not count as a catch. */
  readonly breaks: readonly Breach['promise'][];
}

export const MUTANTS: readonly Mutant[] = [
  {
    without: 'the write tracking',
    file: 'core/src/controller/journal.ts',
    text: 'if (settled) this.#unsettled.push(settled);',
    replacement: '',
    breaks: ['twice', 'rollout', 'owner', 'endpoint', 'volume'],
  },
  {
    // Both the check before each write and the timer that ends the term go by this deadline.
    without: 'the fence',
    file: 'core/src/leader/leadership.ts',
    text: 'this.#validUntil = sentAt + renewDeadlineMs;',
    replacement: 'this.#validUntil = sentAt + 86_400_000;',
    breaks: ['twice', 'rollout'],
  },
  {
    without: "the collector's live read",
    file: 'cluster/garbage-collector/src/collector.ts',
    text: 'await this.parts.owners.of(object, pass.api)',
    replacement: `referencesOf(object).map((reference) => ({
      reference,
      state: graph.hasLiveOwner(object, reference) ? 'alive'
        : graph.ownerOf(object, reference) ? 'waiting' : 'gone',
    }))`,
    breaks: ['owner'],
  },
];

/** Throws unless the text to replace is there exactly once. */
export async function mutatedSource(mutant: Mutant): Promise<string> {
  const parts = (await readFile(pathOf(mutant), 'utf8')).split(mutant.text);
  if (parts.length === 2) return parts.join(mutant.replacement);
  throw new Error(
    `cannot take out ${mutant.without}: ${mutant.file} has "${mutant.text}" ${parts.length - 1} times`,
  );
}

export function mutating(mutant: Mutant): Plugin {
  return {
    name: 'mutant',
    setup(build) {
      let isLoaded = false;
      build.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
        if (path !== pathOf(mutant)) return undefined;
        isLoaded = true;
        return { contents: await mutatedSource(mutant), loader: 'ts' };
      });
      build.onEnd(() => ({ errors: isLoaded ? [] : [{ text: `${mutant.file} is not bundled` }] }));
    },
  };
}

function pathOf({ file }: Mutant): string {
  return fileURLToPath(new URL(`../../packages/${file}`, import.meta.url));
}
