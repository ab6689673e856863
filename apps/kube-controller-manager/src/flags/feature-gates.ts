import { ConfigError, messageOf, option, type Controller, type Option } from '@kcm/core';
import { misspelling } from './suggestion.js';

interface GoGate {
  /** The gate that sets all of its stage. One that is generally available has none. */
  readonly group?: 'AllAlpha' | 'AllBeta';
  readonly default: boolean;
}

const ALPHA: GoGate = { group: 'AllAlpha', default: false };
const BETA: GoGate = { group: 'AllBeta', default: true };
const STABLE: GoGate = { default: true };

/** Go's gates that bear on what this program does. One that no controller declares is fixed. */
const GO_GATES = new Map<string, GoGate>([
  ['CoordinatedLeaderElection', { group: 'AllBeta', default: false }],
  ['DeploymentReplicaSetTerminatingReplicas', ALPHA],
  ['HPAConfigurableTolerance', ALPHA],
  ['LogarithmicScaleDown', STABLE],
  ['OrderedNamespaceDeletion', STABLE],
  ['PodDeletionCost', BETA],
  ['PodLevelResources', BETA],
  ['PreferSameTrafficDistribution', BETA],
  ['ServiceTrafficDistribution', STABLE],
  ['TopologyAwareHints', STABLE],
]);
const GROUPS = ['AllAlpha', 'AllBeta'];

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
  return [...GO_GATES].flatMap(([name, gate]) =>
    declared.has(name) ? [] : [[name, gate.default]],
  );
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
    this.#given = new Map(pairs.map(parsePair));
    const known = [
      ...GROUPS,
      ...GO_GATES.keys(),
      ...declaredGates(controllers).map(({ flag }) => flag),
    ];
    this.ignored = [...this.#given.keys()].filter((name) => !known.includes(name));
    for (const name of this.ignored) {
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
    return this.#given.get(name) ?? this.#given.get(GO_GATES.get(name)?.group ?? name);
  }
}

function parsePair(pair: string): [string, boolean] {
  const [, name, text] = /^(?:kube:)?\s*(\w+)\s*=\s*(.*)$/.exec(pair) ?? [];
  try {
    if (name === undefined || text === undefined)
      throw new RangeError('write Name=true or Name=false');
    return [name, option.gate(name, false).parse(text)];
  } catch (cause) {
    throw new ConfigError(`--feature-gates: ${pair}: ${messageOf(cause)}`, { cause });
  }
}
