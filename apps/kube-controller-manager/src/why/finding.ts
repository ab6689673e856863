import { keyOf, type ObjectName, type View } from '@kcm/core';

/** From best to worst. `waiting` needs only time, as far as can be seen, and `stuck` has a fault behind it. */
export const STATES = ['settled', 'unknown', 'waiting', 'stuck'] as const;
export type State = (typeof STATES)[number];

export interface NextStep {
  readonly advice: string;
  /** The arguments of a kubectl command. */
  readonly kubectl?: readonly string[];
}

/** What there is to say about one object. */
export interface Diagnosis {
  readonly state: State;
  /** Sentences. */
  readonly says: readonly string[];
  readonly next?: NextStep;
  readonly causes?: readonly Finding[];
  /** Equal for objects with the same trouble, where their sentences differ in a count or time. Default: the sentences. */
  readonly trouble?: string;
}

/** A diagnosis of one object, or of several that share it. The words are those of the first. */
export interface Finding extends Diagnosis {
  readonly resource: View;
  readonly objects: readonly [ObjectName, ...ObjectName[]];
  readonly causes: readonly Finding[];
}

export function worstOf(states: readonly State[]): State {
  return STATES.findLast((state) => states.includes(state)) ?? 'settled';
}

/** Settled causes are left out, and the object is no better off than the rest. */
export function findingOf(resource: View, at: ObjectName, diagnosis: Diagnosis): Finding {
  const causes = grouped(diagnosis.causes?.filter(({ state }) => state !== 'settled') ?? []);
  return {
    ...diagnosis,
    state: worstOf([diagnosis.state, ...causes.map(({ state }) => state)]),
    resource,
    objects: [{ namespace: at.namespace, name: at.name }],
    causes,
  };
}

/** One finding for all objects that have the same trouble for the same causes, the worst last. */
export function grouped(findings: readonly Finding[]): Finding[] {
  const groups = new Map<string, [Finding, ...Finding[]]>();
  for (const finding of findings.toSorted(byStateAndName)) {
    const key = likenessOf(finding);
    const group = groups.get(key);
    if (group) group.push(finding);
    else groups.set(key, [finding]);
  }
  return [...groups.values()].map(([first, ...others]) => {
    if (others.length === 0) return first;
    const all = [first, ...others];
    const distinct = new Map(all.flatMap(({ objects }) => objects.map((at) => [keyOf(at), at])));
    const [, ...more] = distinct.values();
    const causes = grouped(all.flatMap((one) => one.causes));
    return { ...first, objects: [first.objects[0], ...more], causes };
  });
}

/** The finding and all its causes, near and far. */
export function everyFinding(finding: Finding): Finding[] {
  return [finding, ...finding.causes.flatMap(everyFinding)];
}

export function idOf(resource: View, at: ObjectName): string {
  return `${resource.id}/${keyOf(at)}`;
}

function likenessOf({ resource, objects: [at], state, says, trouble, causes }: Finding): string {
  const words = trouble ?? says.join().replaceAll(at.name, '');
  return JSON.stringify([resource.id, at.namespace, state, words, causes.map(likenessOf).sort()]);
}

function byStateAndName(a: Finding, b: Finding): number {
  const nameOf = ({ resource, objects: [at] }: Finding): string => idOf(resource, at);
  const byState = STATES.indexOf(a.state) - STATES.indexOf(b.state);
  return byState || nameOf(a).localeCompare(nameOf(b), 'en', { numeric: true });
}
