import { join } from 'node:path';
import type { PublicApi } from './public-api.js';

/** The path and text of a library's report. */
export function apiReport({ library, entries, supporting }: PublicApi): [string, string] {
  const sections = [...entries].map(([specifier, all]) => section(`\`${specifier}\``, all));
  if (supporting.length > 0) sections.push(section('Referred to, but not exported', supporting));
  const heading = `# The public API of ${library.name}\n\nEach export with its doc comment, in order of name. Written by \`npm run generate\`.\n`;
  return [join(library.directory, 'API.md'), [heading, ...sections].join('\n')];
}

function section(title: string, declarations: readonly string[]): string {
  return `## ${title}\n\n\`\`\`ts\n${declarations.join('\n\n')}\n\`\`\`\n`;
}
