import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { BESIDE_GO, controllers } from '@kcm/kube-controller-manager';
import { LIST, LIST_MANIFEST, listManifest } from './controller-list.js';
import { withControllerTable } from './controller-table.js';
import { flagReference } from './flag-reference.js';
import { controllerRoles } from './rbac.js';

const inRepository = (path: string): string =>
  fileURLToPath(new URL(`../../${path}`, import.meta.url));
const read = (path: string): string => readFileSync(inRepository(path), 'utf8');

/** What each generated file should hold, by its path. */
export async function outputs(): Promise<Map<string, string>> {
  const isReleased = ({ name }: { name: string }): boolean => BESIDE_GO.includes(name);
  const released = BESIDE_GO.flatMap((name) => controllers.filter((one) => one.name === name));
  return new Map([
    [inRepository('README.md'), await withControllerTable(read('README.md'), controllers)],
    [inRepository(LIST_MANIFEST), listManifest(read(LIST_MANIFEST), read(LIST))],
    [inRepository('docs/flags.md'), `${flagReference(controllers)}\n`],
    [
      inRepository('apps/kube-controller-manager/deploy/controller-roles.yaml'),
      controllerRoles(
        released,
        'Leave out the role and binding of each controller that you do not run.',
      ),
    ],
    [
      inRepository('apps/kube-controller-manager/deploy/optional-roles.yaml'),
      controllerRoles(
        controllers.filter((one) => !isReleased(one)),
        'The kustomization leaves it out. Copy from it for each controller that you add to manager.yaml.',
      ),
    ],
  ]);
}
