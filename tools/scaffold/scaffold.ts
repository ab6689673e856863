import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { format, resolveConfig } from 'prettier';

/** It is real code, so that the repository's own checks and tests cover it. */
const TEMPLATE = fileURLToPath(new URL('template', import.meta.url));
/** A new package takes its version and packaging from this one. */
const MODEL = new URL('../../packages/workloads/replicaset/package.json', import.meta.url);

/** Writes a working controller package and its page of the manual under `root`, and returns the paths. */
export async function scaffold(root: string, name: string): Promise<string[]> {
  if (!/^[a-z][a-z0-9]*(-[a-z0-9]+)*$/.test(name) || /(^|-)controller$/.test(name)) {
    throw new Error(
      `${JSON.stringify(name)} will not do: give a name such as ttl-after-finished, without "controller"`,
    );
  }
  const files = filesFor(name);
  const taken = [`packages/${name}`, ...files.keys()].find((path) => existsSync(join(root, path)));
  if (taken) throw new Error(`${taken} already exists`);

  const style = await resolveConfig(new URL(import.meta.url));
  for (const [path, text] of files) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), await format(text, { ...style, filepath: path }));
  }
  return [...files.keys()];
}

function filesFor(name: string): Map<string, string> {
  const stem = name.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
  const sources = readdirSync(TEMPLATE).map((file): [string, string] => [
    `packages/${name}/src/${file}`,
    readFileSync(join(TEMPLATE, file), 'utf8')
      .replaceAll('scaffolded-thing', name)
      .replaceAll('scaffoldedThing', stem),
  ]);
  return new Map([
    [`packages/${name}/package.json`, manifest(name)],
    [`packages/${name}/README.md`, readme(name, `${stem}Controller`)],
    ...sources,
    [`docs/controllers/${name}.md`, `# ${name}-controller\n\n## Differences from Go\n`],
  ]);
}

function manifest(name: string): string {
  const model = JSON.parse(readFileSync(MODEL, 'utf8')) as { version: string };
  return JSON.stringify({
    ...model,
    name: `@kcm/${name}`,
    description: `The Kubernetes ${name} controller`,
    dependencies: { '@kcm/core': `^${model.version}` },
    devDependencies: { '@kcm/envtest': `^${model.version}` },
  });
}

function readme(name: string, identifier: string): string {
  return `# @kcm/${name}

The Kubernetes ${name} controller, as a value for \`@kcm/core\` to run.

\`\`\`ts
import { runControllers } from '@kcm/core';
import { ${identifier} } from '@kcm/${name}';

await runControllers([${identifier}], { kubeconfig, signal });
\`\`\`

\`docs/controllers/${name}.md\` in the repository has the details and the differences from Go.
`;
}
