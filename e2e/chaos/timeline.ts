import { mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** What was done to the cluster and what it did, in order of notice. */
export class Timeline {
  readonly lines: string[] = [];
  readonly #startedAt = performance.now();

  note(source: string, text: string): void {
    const seconds = ((performance.now() - this.#startedAt) / 1000).toFixed(2);
    this.lines.push(`${seconds.padStart(8)} ${source.padEnd(9)} ${text}`);
  }

  /** Writes it to a new temporary file, and resolves to the path. */
  async save(): Promise<string> {
    const file = join(await mkdtemp(join(tmpdir(), 'kcm-chaos-')), 'timeline.txt');
    await writeFile(file, `${this.lines.join('\n')}\n`);
    return file;
  }
}
