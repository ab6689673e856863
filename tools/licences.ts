import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The licences of the dependencies that these files belong to, which must go with any copy. */
export function licencesOf(files: readonly string[]): string {
  const folders = files.flatMap((file) => /^.*\/node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []);
  return [...new Set(folders)].toSorted().map(licenceIn).join('\n');
}

function licenceIn(folder: string): string {
  const read = (file: string): string => readFileSync(join(folder, file), 'utf8');
  const { name, license } = JSON.parse(read('package.json')) as { name: string; license?: string };
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[cs]e|notice)/i.test(file))
    .map(read);
  return `# ${name}\n\n${texts.join('\n').trim() || (license ?? 'No licence is stated.')}\n`;
}
