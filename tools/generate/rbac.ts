import type { Controller } from '@kcm/core';
import { permissionsOf, rolesFor, toYaml } from '@kcm/core/operator';

const ACCOUNT = { namespace: 'kube-system', name: 'kube-controller-manager-ts' };

/** A file of roles for deploy/, with `advice` in its heading. */
export function controllerRoles(controllers: readonly Controller[], advice: string): string {
  const roles = controllers.flatMap((one) =>
    rolesFor(permissionsOf(one), `${ACCOUNT.name}:${one.name}`, ACCOUNT),
  );
  return [
    "# `npm run generate` writes this file from the controllers' declared permissions and caches.",
    `# ${advice}`,
    toYaml(roles),
  ].join('\n');
}
