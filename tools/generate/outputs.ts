import { fileURLToPath } from 'node:url';
import { controllers } from '@kcm/kube-controller-manager';
import { flagReference } from './flag-reference.js';
import { controllerRoles } from './rbac.js';

const inRepository = (path: string): string =>
  fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** What each generated file should hold, by its path. */
export function outputs(): Map<string, string> {
  return new Map([
    [inRepository('docs/flags.md'), `${flagReference(controllers)}\n`],
    [
      inRepository('apps/kube-controller-manager/deploy/controller-roles.yaml'),
      controllerRoles(controllers),
    ],
  ]);
}
