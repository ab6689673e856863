import { CustomResourceDefinitions, finishesWithin, systemClock, type Client } from '@kcm/core';
import { eventually } from './eventually.js';
import type { Running, RunOptions } from './run.js';

/** As long as `eventually` waits. */
const PATIENCE_MS = 60_000;

/** Resolves when every controller runs. If one never will, it stops them all and says why. */
export async function untilStarted(
  running: Running,
  { client, stopped }: { readonly client: Client; readonly stopped: AbortSignal },
  { allowMissingKinds = false }: RunOptions,
): Promise<void> {
  const { manager } = running;
  const fail = async (reasons: readonly string[]): Promise<void> => {
    if (reasons.length === 0) return;
    await running.stop();
    throw new Error(reasons.join('\n'));
  };
  const started = manager.started.catch(() => undefined);
  // A standby has no problem, and waits for as long as it takes.
  while (!(await finishesWithin(systemClock, PATIENCE_MS, started))) {
    const { problems } = manager.status();
    await fail(problems.map(({ source, message }) => `cannot start: ${source}: ${message}`));
  }
  await manager.started;
  if (allowMissingKinds) return;
  await fail(await missingKinds(running, client));
  // A CRD that was made a moment ago is about to be served.
  await eventually(() => manager.unserved().length === 0, {
    signal: stopped,
    explain: () =>
      manager
        .status()
        .problems.map(({ message }) => message)
        .join('\n'),
  });
}

async function missingKinds({ manager }: Running, client: Client): Promise<string[]> {
  const reasons = [];
  for (const { controller, view } of manager.unserved()) {
    const definition = await client.get(CustomResourceDefinitions, { name: view.id });
    const versions = definition?.spec.versions
      .filter(({ served }) => served)
      .map(({ name }) => name);
    if (versions?.includes(view.version)) continue;
    const cure = versions
      ? `its CustomResourceDefinition serves ${versions.join(' and ') || 'no version'}`
      : "give its CustomResourceDefinition to startCluster's option `crds`, or to cluster.apply";
    reasons.push(
      `${controller} cannot start, because the server does not serve ${view.id} at ${view.version}: ${cure}`,
    );
  }
  return reasons;
}
