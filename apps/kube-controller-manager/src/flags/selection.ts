import { ConfigError, type Controller } from '@kcm/core';
import { suggestion } from '@kcm/core/program';
import { cloudControllers, goControllers, missingControllers } from './go-controllers.js';

/** What release 0.1 had: the manifests run these, and `*` means these beside Go. It never grows. */
export const BESIDE_GO: readonly string[] = [
  'deployment-controller',
  'replicaset-controller',
  'endpointslice-controller',
  'garbage-collector-controller',
  'namespace-controller',
  'persistentvolume-attach-detach-controller',
  'horizontal-pod-autoscaler-controller',
  'serviceaccount-controller',
  'root-ca-certificate-publisher-controller',
  'persistentvolumeclaim-protection-controller',
  'persistentvolume-protection-controller',
  'pod-garbage-collector-controller',
];

/** kubeadm writes these after `*`, so there they come with a copy of Go's flags and ask for nothing more. */
const KUBEADM_ADDS = ['bootstrap-signer-controller', 'token-cleaner-controller'];

export interface Selection {
  readonly chosen: readonly Controller[];
  /** The names of the chosen that do not run beside Go, because only `*` asked for them. */
  readonly leftToGo: readonly string[];
  /** Controllers that Go would run for this list and this program lacks. Only `*` allows any. */
  readonly missing: readonly string[];
  /** Whether `*` claims the work of a whole controller manager, and this program lacks some of it. */
  readonly isStarIncomplete: boolean;
}

/** Reads `--controllers`. */
export function select(items: readonly string[], controllers: readonly Controller[]): Selection {
  const hasStar = items.includes('*');
  const wanted = mentions(items, controllers);
  const lacked = missingControllers(controllers);
  const missing = lacked
    .filter(({ name, runsByDefault }) => wanted.get(name) ?? (hasStar && runsByDefault))
    .map(({ name }) => name);
  // kubeadm writes `*,bootstrapsigner,tokencleaner`, which is no more wrong than `*` alone.
  if (!hasStar && missing.length > 0) {
    throw new ConfigError(
      `--controllers: Go has ${missing.join(' and ')}, but this program does not: leave that to Go`,
    );
  }
  const chosen = controllers.filter(
    ({ name, isOffByDefault }) => wanted.get(name) ?? (hasStar && !isOffByDefault),
  );
  if (chosen.length === 0) {
    throw new ConfigError("--controllers selects no controller: name some, or start with '*'");
  }
  const leftToGo = chosen
    .map(({ name }) => name)
    .filter((name) => hasStar && !BESIDE_GO.includes(name))
    .filter((name) => !wanted.has(name) || KUBEADM_ADDS.includes(name));
  const isStarIncomplete = hasStar && lacked.some(({ runsByDefault }) => runsByDefault);
  return { chosen, leftToGo, missing, isStarIncomplete };
}

/** Whether each controller that is named is wanted. As in Go, its first mention decides. */
function mentions(
  items: readonly string[],
  controllers: readonly Controller[],
): Map<string, boolean> {
  const known = [...controllers, ...goControllers, ...cloudControllers];
  const wanted = new Map<string, boolean>();
  for (const item of items.filter((one) => one !== '*')) {
    const typed = item.replace(/^-/, '');
    const found = known.find(({ name, aliases }) => name === typed || aliases.includes(typed));
    if (!found) {
      const names = new Set(known.flatMap(({ name, aliases }) => [name, ...aliases]));
      const hint = suggestion(typed, [...names]);
      throw new ConfigError(`--controllers: unknown controller ${JSON.stringify(typed)}${hint}`);
    }
    if (!wanted.has(found.name)) wanted.set(found.name, item === typed);
  }
  return wanted;
}
