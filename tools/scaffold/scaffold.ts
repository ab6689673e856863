import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { goControllers } from '@kcm/kube-controller-manager/reference';
import { format, resolveConfig } from 'prettier';
import { LIST, listManifest, LIST_MANIFEST } from '../generate/controller-list.js';
import { packagesIn } from '../libraries/libraries.js';

/** It is real code, so that the repository's own checks and tests cover it. */
const TEMPLATE = new URL('template/', import.meta.url);
/** A new package takes its version and packaging from this one. */
const MODEL = new URL('../../packages/workloads/replicaset/package.json', import.meta.url);
const WORD = /^[a-z][a-z0-9]*(-[a-z0-9]+)*$/;

/** The files, new and changed, that add a working controller at `packages/FAMILY/NAME`, by their paths under `root`. */
export async function scaffold(
  root: string,
  path: string,
  goName: string,
): Promise<Map<string, string>> {
  const name = checkedName(root, path);
  if (goName && !goControllers.some((one) => one.name === goName)) {
    throw new Error(`Go has no controller named ${JSON.stringify(goName)}`);
  }
  const controller = goName || `${name}-controller`;
  const stem = name.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
  const sources = readdirSync(TEMPLATE).map((file): [string, string] => [
    `packages/${path}/src/${file}`,
    readFileSync(new URL(file, TEMPLATE), 'utf8')
      .replace("name: 'scaffolded-thing-controller',", identity(controller))
      .replaceAll('scaffolded-thing', name)
      .replaceAll('scaffoldedThing', stem),
  ]);
  const files = new Map([
    [`packages/${path}/package.json`, manifest(name)],
    [`packages/${path}/README.md`, readme(name, `${stem}Controller`)],
    ...sources,
    [`e2e/parity/${name}.test.ts`, parityTest(name, controller)],
    [`docs/controllers/${name}.md`, `# ${controller}\n\n## Differences from Go\n`],
  ]);
  const taken = [...files.keys()].find((file) => existsSync(join(root, file)));
  if (taken) throw new Error(`${taken} already exists`);

  const read = (file: string): string => readFileSync(join(root, file), 'utf8');
  const list = `import { ${stem}Controller } from '@kcm/${name}';\n${read(LIST)}`.replace(
    /,?\s*\];\s*$/,
    `, ${stem}Controller];`,
  );
  files.set(LIST, withSortedImports(list));
  files.set(LIST_MANIFEST, listManifest(read(LIST_MANIFEST), list));

  const style = await resolveConfig(new URL(import.meta.url));
  for (const [filepath, text] of files)
    files.set(filepath, await format(text, { ...style, filepath }));
  return files;
}

function checkedName(root: string, path: string): string {
  const [family = '', name = '', ...rest] = path.split('/');
  if (!WORD.test(family) || !WORD.test(name) || rest.length > 0 || /(^|-)controller$/.test(name)) {
    throw new Error(
      `${JSON.stringify(path)} will not do: give a family and a name, such as workloads/daemonset, without "controller"`,
    );
  }
  const packages = join(root, 'packages');
  if (existsSync(join(packages, family, 'package.json')))
    throw new Error(`packages/${family} is a package, and not a family`);
  const taken = packagesIn(packages).find((folder) => basename(folder) === name);
  if (taken) throw new Error(`packages${taken.slice(packages.length)} already exists`);
  return name;
}

/** The controller's name, and the old names that Go has for it. */
function identity(name: string): string {
  const aliases = goControllers.find((one) => one.name === name)?.aliases ?? [];
  return `name: '${name}',${aliases.length > 0 ? `\naliases: ${JSON.stringify(aliases)},` : ''}`;
}

function withSortedImports(source: string): string {
  const IMPORT = /^import [^;]* from '(.*)';\n/gm;
  const imports = [...source.matchAll(IMPORT)].toSorted(([, a = ''], [, b = '']) =>
    a < b ? -1 : 1,
  );
  return imports.map(([statement]) => statement).join('') + source.replace(IMPORT, '');
}

function parityTest(name: string, controller: string): string {
  return `import { ConfigMaps } from '@kcm/core';
import { parity } from '../harness/parity.js';

// Replace this with \`scenario\`s that pass with KCM_MANAGER=go too, and drop \`prepare\` for the built-in role.
const { difference } = parity({
  controllers: ['${controller}'],
  prepare: (cluster) =>
    cluster.kubectl('create', 'clusterrolebinding', '${name}', '--clusterrole=cluster-admin', '--serviceaccount=kube-system:${controller}'),
});

difference('answers a ConfigMap that asks', async ({ cluster, namespace }) => {
  const at = { namespace, name: 'example' };
  const annotations = { 'kcm-ts/${name}': 'asked' };
  await cluster.client.create(ConfigMaps, { metadata: { ...at, annotations } });
  await cluster.eventually(ConfigMaps, at, ({ metadata }) => metadata.annotations['kcm-ts/${name}'] === 'answered');
});
`;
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
