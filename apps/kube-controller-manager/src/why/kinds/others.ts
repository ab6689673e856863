import {
  APIServices,
  ConfigMaps,
  defineResource,
  isRecord,
  Namespaces,
  Secrets,
  type KubeObject,
  type View,
} from '@kcm/core';
import { examiner, type Context, type Examiner } from '../examiner.js';
import type { Diagnosis } from '../finding.js';
import { argumentsFor, isCustom, quoting } from '../wording.js';

/** The conditions by which kinds commonly say that all is well. The last two are an autoscaler's. */
const GOALS = ['Ready', 'Available', 'Established', 'AbleToScale', 'ScalingActive'];
const NOTHING: Diagnosis = { state: 'settled', says: ['It has nothing to wait for.'] };

export const namespaces = examiner(Namespaces, ({ metadata }) => ({
  state: 'settled',
  says: ['It is not being deleted.'],
  next: { advice: 'List what is stuck in it', kubectl: ['why', '-n', metadata.name] },
}));

/** For a kind that has no examiner of its own. A Secret's values are never read. */
export function otherKind(resource: View): Examiner {
  const whole = defineResource(resource);
  const isData = [Secrets.id, ConfigMaps.id].includes(resource.id);
  return examiner<KubeObject>(isData ? whole.select() : whole, byConditions);
}

/** What `isShortOfGoal` reads of a kind whose fields the compiler does not know. */
export function conditionsView(resource: View): View {
  const paths = ['metadata.generation', 'status.conditions'] as string[] as 'metadata.name'[];
  return defineResource(resource).select(...paths);
}

/** Whether a condition says that the object is not as it should be, or is about an earlier spec. */
export function isShortOfGoal(object: KubeObject): boolean {
  return goalsOf(object).some((goal) => isUnmet(goal) || isOutdated(goal, object));
}

type Goal = Readonly<Record<string, unknown>>;

/** The object may be a custom one, so nothing in it is taken on trust. */
function goalsOf(object: KubeObject): Goal[] {
  const { status } = object as { status?: unknown };
  const conditions = isRecord(status) && Array.isArray(status.conditions) ? status.conditions : [];
  return conditions.filter(isRecord).filter(({ type }) => GOALS.includes(String(type)));
}

function isUnmet({ status, reason }: Goal): boolean {
  return status !== 'True' && reason !== 'ScalingDisabled';
}

function isOutdated({ observedGeneration: seen }: Goal, { metadata }: KubeObject): boolean {
  const { generation = 0 } = metadata as { generation?: number };
  return typeof seen === 'number' && seen > 0 && seen < generation;
}

function byConditions(object: KubeObject, { resource }: Context): Diagnosis {
  const goals = goalsOf(object);
  const unmet = goals.find(isUnmet);
  if (!unmet) {
    if (goals.some((goal) => isOutdated(goal, object)))
      return { state: 'waiting', says: ['Its controller has yet to report on its latest spec.'] };
    if (goals[0])
      return { state: 'settled', says: [`Its condition ${String(goals[0].type)} holds.`] };
    return isCustom(resource)
      ? {
          state: 'unknown',
          says: ['No built-in controller looks after it, and it has no Ready condition.'],
        }
      : NOTHING;
  }
  const message = [unmet.message, unmet.reason].find(
    (one) => typeof one === 'string' && one !== '',
  );
  const says = [
    quoting(`Its condition ${String(unmet.type)} does not hold`, message as string | undefined),
  ];
  // Controllers say this of work that is under way.
  if (unmet.status === 'Unknown') return { state: 'waiting', says };
  const next = {
    advice: 'Repair its server. Only if that API is no longer used, remove it',
    kubectl: ['delete', ...argumentsFor(resource, object.metadata)],
  };
  return { state: 'stuck', says, next: resource.id === APIServices.id ? next : undefined };
}
