// Which project may import which. Nx takes its tags from here and ESLint its rules, so this is JavaScript.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The tags that a project's shipped code may import, by its type. Its tests may also import envtest. */
const MAY_IMPORT = {
  'type:core': () => [],
  'type:envtest': () => [['type:core']],
  'type:family-library': (family) => [['type:core'], ['type:family-library', family]],
  'type:controller': (family) => [['type:core'], ['type:family-library', family]],
  'type:controller-list': () => [['type:core'], ['type:controller']],
};

const TYPES = {
  'packages/core': 'type:core',
  'packages/envtest': 'type:envtest',
  'packages/controllers': 'type:controller-list',
  e2e: 'type:e2e',
  tools: 'type:tools',
};

/** A project's type, and its family if it has one. Both follow from its folder and from `private`. */
export function tagsOf(folder, manifest) {
  if (folder in TYPES) return [TYPES[folder]];
  const [top, family] = folder.split('/');
  if (top === 'apps') return ['type:app'];
  return [manifest.private ? 'type:family-library' : 'type:controller', `family:${family}`];
}

export function mayImport(importer, imported) {
  const [type, family] = importer.tags;
  const allowed = MAY_IMPORT[type]?.(family);
  return allowed?.some((tags) => tags.every((tag) => imported.tags.includes(tag))) ?? true;
}

/** Every project under these folders of the workspace at `root`. */
export function projectsIn(root, folders = ['packages', 'apps', 'e2e', 'tools']) {
  return folders.flatMap((folder) => {
    const path = join(root, folder, 'package.json');
    if (existsSync(path)) {
      const manifest = JSON.parse(readFileSync(path, 'utf8'));
      return { name: manifest.name, folder, manifest, tags: tagsOf(folder, manifest) };
    }
    const inside = readdirSync(join(root, folder), { withFileTypes: true })
      .filter((entry) => entry.isDirectory() && entry.name !== 'node_modules')
      .map(({ name }) => `${folder}/${name}`);
    return projectsIn(root, inside);
  });
}
