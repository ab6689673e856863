import {
  ConfigError,
  defineResource,
  Namespaces,
  pause,
  preferredResources,
  systemClock,
  type Discovery,
  type ObjectName,
  type View,
} from '@kcm/core';
import { suggestion } from '@kcm/core/program';
import { resourceNamed } from '../explain/kinds.js';
import { worstOf } from './finding.js';
import { Investigation, type InvestigationOptions } from './investigation.js';
import type { Answer } from './output.js';
import { UNREAD } from './reads.js';
import { survey } from './survey.js';
import { labelOf } from './wording.js';

/** Longer than any of Go's controllers gathers changes before it acts. */
const SECOND_LOOK_MS = 2000;

export interface Question {
  /** Absent for every namespace. */
  readonly namespace?: string;
  /** As the user wrote them. Absent for a survey. */
  readonly object?: { readonly kind: string; readonly name: string };
}

/** Looks at the cluster, and looks again if a controller has work to do, to see whether anything does it. */
export async function answer(
  question: Question,
  options: Pick<InvestigationOptions, 'inspector' | 'controllers'>,
  signal: AbortSignal,
): Promise<Answer> {
  const discovery = await options.inspector.reader.discover();
  const common = { ...options, isEverywhere: question.namespace === undefined };
  const first = new Investigation(common);
  const found = await look(question, discovery, first);
  if (first.dueWork.size === 0) return found;
  await pause(systemClock, SECOND_LOOK_MS, signal);
  options.inspector.forget();
  return look(question, discovery, new Investigation({ ...common, dueBefore: first.dueWork }));
}

async function look(
  { namespace, object }: Question,
  discovery: Discovery,
  investigation: Investigation,
): Promise<Answer> {
  const unread = (): Answer['unread'] =>
    [...investigation.reads.unread.values()].sort((a, b) => a.resource.localeCompare(b.resource));
  if (!object) {
    const { findings, isComplete } = await survey(investigation, discovery, namespace);
    if (findings.length === 0) await assertExists(namespace, investigation);
    const state = worstOf([
      isComplete ? 'settled' : 'unknown',
      ...findings.map((one) => one.state),
    ]);
    return { state, namespace, isSurvey: true, findings, unread: unread() };
  }
  const resource = kindNamed(object.kind, discovery);
  const at = { name: object.name, namespace: resource.namespaced ? namespace : undefined };
  const finding = await investigation.examine(resource, at);
  if (!finding) throw await notFound(resource, at, investigation);
  return {
    state: finding.state,
    // What is left in a namespace needs no reminder of where it is.
    namespace: resource.id === Namespaces.id ? at.name : at.namespace,
    isSurvey: false,
    findings: [finding],
    unread: unread(),
  };
}

function kindNamed(word: string, discovery: Discovery): View {
  const resource = resourceNamed(word, [...preferredResources(discovery), ...discovery.resources]);
  if (resource) return resource;
  const kinds = discovery.resources.flatMap((one) => [one.kind.toLowerCase(), ...one.shortNames]);
  throw new ConfigError(
    `the cluster has no kind ${JSON.stringify(word)}${suggestion(word, kinds)}`,
  );
}

async function notFound(
  resource: View,
  at: ObjectName,
  investigation: Investigation,
): Promise<Error> {
  await assertExists(at.namespace, investigation);
  const all = await investigation.reads.list(defineResource(resource).select(), at.namespace);
  const names = all === UNREAD ? [] : all.map(({ metadata }) => metadata.name);
  const where = at.namespace ? ` in the namespace ${at.namespace}` : '';
  return new ConfigError(
    `there is no ${labelOf(resource, at)}${where}${suggestion(at.name, names)}`,
  );
}

/** A mistyped namespace would otherwise look like one in which all is well. */
async function assertExists(name: string | undefined, { reads }: Investigation): Promise<void> {
  if (name !== undefined && !(await reads.get(Namespaces.select(), { name })))
    throw new ConfigError(`there is no namespace ${name}`);
}
