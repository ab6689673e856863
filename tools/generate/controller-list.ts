export const LIST = 'packages/controllers/src/index.ts';
export const LIST_MANIFEST = 'packages/controllers/package.json';

/** The packages that the source of the list imports. */
export function packagesInList(source: string): string[] {
  const names = [...source.matchAll(/ from '(@kcm\/[\w-]+)'/g)].map(([, name = '']) => name);
  return [...new Set(names)].sort();
}

/** The manifest of @kcm/controllers, depending on just what its list imports. */
export function listManifest(manifest: string, source: string): string {
  const fields = JSON.parse(manifest) as { version: string };
  const dependencies = Object.fromEntries(
    packagesInList(source).map((name) => [name, `^${fields.version}`]),
  );
  return `${JSON.stringify({ ...fields, dependencies }, null, 2)}\n`;
}
