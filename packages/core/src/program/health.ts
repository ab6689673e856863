import type { Problem } from '../controller/explanation.js';
import type { ManagerStatus } from '../manager/manager.js';
import { printable } from '../telemetry/logger.js';
import { NOT_FOUND, text, type Answer } from './answer.js';

export type Probe = 'healthz' | 'livez' | 'readyz';

export interface Check {
  readonly name: string;
  readonly problems: readonly Omit<Problem, 'source'>[];
}

/** Go's name for it. */
const ELECTION = 'leaderElection';

/** One check for each controller and each part of the manager, and one for each kind that is in trouble. */
export function checksOf(status: ManagerStatus, controllers: readonly string[]): Check[] {
  const cold = { source: 'caches', message: 'not filled yet', restartHelps: false };
  const problems = [...status.problems, ...(status.isWarm ? [] : [cold])].map((one) =>
    one.source === 'leader-election' ? { ...one, source: ELECTION } : one,
  );
  const names = [
    'apiserver',
    ELECTION,
    'caches',
    ...controllers,
    ...problems.map(({ source }) => source),
  ];
  return [...new Set(names)].map((name) => ({
    name,
    problems: problems.filter(({ source }) => source === name),
  }));
}

/**
 * Any problem but a contained one fails readiness. Only one that a restart could cure fails the other two,
 * since kubeadm probes /healthz for liveness.
 */
export function fails(kind: Probe, { problems }: Check): boolean {
  return problems.some(
    ({ restartHelps, isContained }) => restartHelps || (kind === 'readyz' && !isContained),
  );
}

/** These pages are open, so they give names and no reasons. */
export function probe(
  kind: Probe,
  all: readonly Check[],
  query: URLSearchParams,
  only?: string,
): Answer {
  const excluded = query.getAll('exclude');
  const checks = all.filter(({ name }) => (only ? name === only : !excluded.includes(name)));
  if (only && checks.length === 0) return NOT_FOUND;
  if (!query.has('verbose') && checks.every(({ problems }) => problems.length === 0))
    return text('ok');
  const lines = checks.map((check) => {
    if (fails(kind, check)) return `[-]${check.name} failed: see /debug/health`;
    return check.problems.length > 0
      ? `[!]${check.name} degraded: see /debug/health`
      : `[+]${check.name} ok`;
  });
  const hasFailed = checks.some((check) => fails(kind, check));
  return text(
    page([...lines, `${kind} check ${hasFailed ? 'failed' : 'passed'}`]),
    hasFailed ? 500 : 200,
  );
}

/** The role, and each problem with its reason. */
export function healthDetails({ role, holder }: ManagerStatus, checks: readonly Check[]): Answer {
  const problems = checks.flatMap(({ name, problems }) =>
    problems.map(({ message }) => `${name}: ${message}`),
  );
  const heading = `role: ${role}${holder ? ` (the leader is ${holder})` : ''}`;
  return text(page([heading, ...(problems.length > 0 ? problems : ['no problems'])]));
}

function page(lines: readonly string[]): string {
  return lines.map((line) => `${printable(line)}\n`).join('');
}
