import { readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Controller } from '@kcm/core';
import { missingControllers } from '@kcm/kube-controller-manager/reference';
import { libraries } from '../libraries/libraries.js';
import { code, table } from './markdown.js';

const START = '<!-- `npm run generate` writes this table. -->\n<!-- prettier-ignore-start -->\n';
const END = '<!-- prettier-ignore-end -->';

/** The README, with its table of controllers and its list of those that are not implemented made current. */
export async function withControllerTable(
  readme: string,
  controllers: readonly Controller[],
): Promise<string> {
  const [start, end] = [readme.indexOf(START), readme.indexOf(END)];
  if (start < 0 || end < start) throw new Error(`README.md needs these lines:\n${START}${END}`);
  const missing = missingControllers(controllers).map(({ name }) => code(name));
  const text = [
    table(['Family', 'Controller', 'Package'], await rows(controllers)),
    missing.length > 0
      ? `**These controllers of Go's are not implemented:** ${missing.sort().join(', ')}.`
      : "That is every controller of Go's, apart from its three for cloud providers, which do nothing in Go either.",
  ];
  return `${readme.slice(0, start)}${START}\n${text.join('\n\n')}\n\n${readme.slice(end)}`;
}

async function rows(controllers: readonly Controller[]): Promise<string[][]> {
  const found: string[][] = [];
  for (const { name, directory } of libraries()) {
    const family = basename(dirname(directory));
    if (family === 'packages') continue;
    const exported = Object.values((await import(name)) as Record<string, unknown>);
    const [page] =
      /docs\/controllers\/[\w-]+\.md/.exec(readFileSync(join(directory, 'README.md'), 'utf8')) ??
      [];
    if (!page) throw new Error(`the README of ${name} must name its page in docs/controllers`);
    for (const controller of controllers.filter((one) => exported.includes(one))) {
      found.push([family, `[${controller.name}](${page})`, code(name)]);
    }
  }
  return found;
}
