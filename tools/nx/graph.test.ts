import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from '@jest/globals';
import { ROOT } from '../libraries/libraries.js';
import { mayImport, projectsIn, tagsOf } from './boundaries.js';

const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !name.startsWith('NX_')),
);
const nx = (...args) =>
  JSON.parse(
    execFileSync(join(ROOT, 'node_modules/.bin/nx'), args, {
      cwd: ROOT,
      env,
      encoding: 'utf8',
      maxBuffer: Infinity,
    }),
  );
const affectedBy = (file) =>
  nx('show', 'projects', '--affected', `--files=${file}`, '--json').toSorted();

let nodes, dependencies;
beforeAll(() => {
  ({ nodes, dependencies } = nx('graph', '--print').graph);
});
const dependenciesOf = (name) => dependencies[name].map(({ target }) => target);

it('affects only what depends on a controller when that changes', () => {
  expect(affectedBy('packages/workloads/hpa/src/controller.ts')).toEqual([
    '@kcm/controllers',
    '@kcm/e2e',
    '@kcm/hpa',
    '@kcm/kube-controller-manager',
    '@kcm/sandbox',
    '@kcm/tools',
  ]);
});

it('affects every project but a library that needs no core when core changes', () => {
  expect(affectedBy('packages/core/src/index.ts')).toEqual(
    projectsIn(ROOT)
      .map(({ name }) => name)
      .filter((name) => name !== '@kcm/cidr')
      .toSorted(),
  );
});

it("makes a controller's tests wait for no build", () => {
  expect(nodes['@kcm/hpa'].data.targets.test).toMatchObject({
    cache: true,
    inputs: ['testing', '^production'],
  });
  expect(nodes['@kcm/hpa'].data.targets.test.dependsOn ?? []).toEqual([]);
});

it("has no dependency that the projects' tags forbid", () => {
  const forbidden = projectsIn(ROOT).flatMap(({ name, manifest }) =>
    dependenciesOf(name)
      .filter((target) => !mayImport(nodes[name].data, nodes[target].data))
      // Tests may use any package that is packed. ESLint keeps those out of the shipped code.
      .filter(
        (target) =>
          target in (manifest.dependencies ?? {}) ||
          nodes[target].data.tags.includes('type:family-library'),
      )
      .map((target) => `${name} depends on ${target}`),
  );
  expect(forbidden).toEqual([]);
  expect(nodes['@kcm/hpa'].data.tags).toEqual(
    expect.arrayContaining(['type:controller', 'family:workloads']),
  );
});

it('knows of every package that a project imports, or else add it to devDependencies', () => {
  const unknown = projectsIn(ROOT).flatMap(({ name, folder }) => {
    const reached = new Set([name]);
    for (const one of reached) for (const target of dependenciesOf(one)) reached.add(target);
    return readdirSync(join(ROOT, folder), { recursive: true })
      .filter((file) => file.endsWith('.ts') && !/node_modules|dist\//.test(file))
      .flatMap((file) => [
        ...readFileSync(join(ROOT, folder, file), 'utf8').matchAll(
          /^(?:import|export|\}).* from '(@kcm\/[\w-]+)/gm,
        ),
      ])
      .filter(([, imported]) => !reached.has(imported))
      .map(([, imported]) => `${name} imports ${imported}`);
  });
  expect([...new Set(unknown)]).toEqual([]);
});

it.each([
  ['core', {}, true],
  ['workloads/shared', { private: true }, true],
  ['storage/shared', { private: true }, false],
  ['workloads/other', {}, false],
  ['envtest', {}, false],
  ['controllers', {}, false],
])('answers whether a workload controller may import packages/%s', (folder, manifest, expected) => {
  const importer = { tags: tagsOf('packages/workloads/one', {}) };
  expect(mayImport(importer, { tags: tagsOf(`packages/${folder}`, manifest) })).toBe(expected);
});
