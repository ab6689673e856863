import { ConfigError, type Controller, type Option } from '@kcm/core';
import { misspelling, parseGate } from '@kcm/core/program';
import { goGates, GROUPS } from './go-gates.js';

/** Go's defaults for gates whose other value would be ignored at a cost. One that no controller declares is fixed. */
const RELIED_ON = new Map([
  ['CoordinatedLeaderElection', false],
  ['DeploymentReplicaSetTerminatingReplicas', false],
  ['HPAConfigurableTolerance', false],
  ['LogarithmicScaleDown', true],
  ['OrderedNamespaceDeletion', true],
  ['PodDeletionCost', true],
  ['PodLevelResources', true],
  ['PreferSameTrafficDistribution', true],
  ['ServiceTrafficDistribution', true],
  ['TopologyAwareHints', true],
]);

/** The gates that controllers declare, each once. */
export function declaredGates(controllers: readonly Controller[]): Option<unknown>[] {
  const gates = controllers
    .flatMap(({ options }) => Object.values(options))
    .filter(({ kind }) => kind === 'gate');
  return [...new Map(gates.map((gate) => [gate.flag, gate])).values()];
}

/** The gates that cannot be changed here, and their values. */
export function fixedGates(controllers: readonly Controller[]): [string, boolean][] {
  const declared = new Set(declaredGates(controllers).map(({ flag }) => flag));
  return [...RELIED_ON].filter(([name]) => !declared.has(name));
}

/**
 * `--feature-gates`. Clusters give every component the same list, so a gate that has no bearing
 * here is accepted, unless it looks like a slip for one that has.
 */
export class FeatureGates {
  readonly #given: ReadonlyMap<string, boolean>;
  /** Those given that have no bearing here. */
  readonly ignored: readonly string[];

  constructor(pairs: readonly string[], controllers: readonly Controller[]) {
    this.#given = new Map(pairs.map(parseGate));
    const known = [
      ...GROUPS,
      ...RELIED_ON.keys(),
      ...declaredGates(controllers).map(({ flag }) => flag),
    ];
    this.ignored = [...this.#given.keys()].filter((name) => !known.includes(name));
    for (const name of this.ignored.filter((one) => !goGates.has(one))) {
      const meant = misspelling(name, known);
      if (meant)
        throw new ConfigError(`--feature-gates: unknown gate ${name}; did you mean ${meant}?`);
    }
    for (const [name, value] of fixedGates(controllers)) {
      if (this.get(name) === !value) {
        throw new ConfigError(
          `--feature-gates: not supported: ${name} is always ${String(value)} here`,
        );
      }
    }
  }

  /** The value given for a gate or for its whole stage, if any. */
  get(name: string): boolean | undefined {
    return this.#given.get(name) ?? this.#given.get(goGates.get(name) ?? name);
  }
}
