import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import type { Plugin } from 'esbuild';
import type { FaultName } from './faults.js';
import type { Breach } from './promises.js';
import type { Area } from './workload.js';

/** A change to the program's source text. */
export interface Edit {
  readonly without: string;
  /** From `packages/`. */
  readonly file: string;
  readonly text: string;
  readonly replacement: string;
}

/** The program with one safeguard cut out. */
export interface Mutant extends Edit {
  /** The promises that the safeguard keeps. A breach of another does not count as a catch. */
  readonly breaks: readonly Breach['promise'][];
  /** The parts of the workload, and the faults, that show its absence soonest. */
  readonly areas: readonly Area[];
  readonly faults: readonly FaultName[];
}

export const MUTANTS: readonly Mutant[] = [
  {
    without: 'the write tracking',
    file: 'core/src/controller/journal.ts',
    text: 'if (settled) this.#unsettled.push(settled);',
    replacement: '',
    breaks: ['twice', 'rollout', 'owner', 'endpoint', 'volume'],
    areas: ['deployments'],
    faults: ['races'],
  },
  {
    // Both the check before each write and the timer that ends the term go by this deadline.
    without: 'the fence',
    file: 'core/src/leader/leadership.ts',
    text: 'this.#validUntil = sentAt + renewDeadlineMs;',
    replacement: 'this.#validUntil = sentAt + 86_400_000;',
    breaks: ['twice', 'rollout'],
    areas: ['families'],
    faults: ['freeze'],
  },
  {
    without: "the collector's live read",
    file: 'cluster/garbage-collector/src/collector.ts',
    text: 'await this.parts.owners.of(object, pass.api)',
    replacement: `referencesOf(object).map((reference) => ({
      reference,
      state: graph.hasLiveOwner(object, reference) ? 'alive'
        : graph.ownerOf(object, reference) ? 'waiting' : 'gone',
    }))`,
    breaks: ['owner'],
    areas: ['families'],
    faults: ['races'],
  },
  {
    without: "a StatefulSet's wait for the kubelet",
    file: 'workloads/statefulset/src/pod-writer.ts',
    text: 'api.delete(Pods, pod, { ifUnchanged })',
    replacement: 'api.delete(Pods, pod, { gracePeriodSeconds: 0 })',
    breaks: ['ordinal'],
    areas: ['statefulsets'],
    faults: ['races'],
  },
  {
    without: "the check that a claim's pod is scaled away",
    file: 'workloads/statefulset/src/retention.ts',
    text: 'deletesOnScaleDown && isScaledAway(claim, pod, slot)',
    replacement: 'deletesOnScaleDown',
    breaks: ['claim'],
    areas: ['statefulsets'],
    faults: ['races'],
  },
  {
    without: "a DaemonSet's count of pods that have yet to start",
    file: 'workloads/daemonset/src/node-plan.ts',
    text: "(strategy === 'maxSurge' ? staying : pods).length === 0",
    replacement: "!staying.some((pod) => pod.status?.phase === 'Running')",
    breaks: ['daemon'],
    areas: ['daemonsets'],
    faults: ['races'],
  },
  {
    without: 'the wait for a created pod to reach the cache',
    file: 'core/src/controller/writes/create.ts',
    text: 'tracker.creating(resource, { namespace, name: chosen }, post(chosen))',
    replacement: 'post(chosen)()',
    breaks: ['completion'],
    areas: ['jobs'],
    faults: ['races'],
  },
  {
    without: "a Job's record of a pod before its release",
    file: 'workloads/job/src/reconcile.ts',
    text: '  if (isNews) {',
    replacement:
      '  await releasePods(job, ledger.releasable, context);\n  if (status !== job.status && isNews) {',
    breaks: ['count'],
    areas: ['jobs'],
    faults: ['races'],
  },
  {
    without: "the time in a scheduled Job's name",
    file: 'workloads/cronjob/src/runs.ts',
    text: 'name: jobNameFor(cronJob, time),',
    replacement: 'name: `${jobNameFor(cronJob, time)}-${Date.now() % 100_000}`,',
    breaks: ['schedule'],
    areas: ['cronjobs'],
    faults: ['lost answers'],
  },
  {
    without: "the live read of the nodes' Leases",
    file: 'nodes/node-lifecycle/src/monitor.ts',
    text: 'caches.leases.refresh()',
    replacement: 'Promise.resolve()',
    breaks: ['eviction'],
    areas: ['deployments'],
    faults: ['stalled heartbeats'],
  },
  {
    without: 'the halt when every zone looks dead',
    file: 'nodes/node-lifecycle/src/monitor.ts',
    text: "this.isListening && this.#health.cluster === 'alive'",
    replacement: 'this.isListening',
    breaks: ['eviction'],
    areas: ['deployments'],
    faults: ['silent cluster'],
  },
  {
    without: "a budget's count of pending evictions",
    file: 'workloads/disruption/src/status.ts',
    text: 'countHealthy(Object.keys(disruptedPods))',
    replacement: 'countHealthy([])',
    breaks: ['budget'],
    areas: ['budget'],
    faults: ['races'],
  },
  {
    without: "a quota's regard for what admission has charged",
    file: 'cluster/resourcequota/src/used.ts',
    text: 'counted.max(checked && checked.compare(credited) < 0 ? checked : credited)',
    replacement: 'counted',
    breaks: ['quota'],
    areas: ['quota'],
    faults: ['races'],
  },
  {
    without: 'the reservation of a pod range',
    file: 'networking/node-ipam/src/allocator.ts',
    text: 'this.#hold(uid, ranges);\n    this.#offers.set(uid, { ranges });',
    replacement: '',
    breaks: ['range'],
    areas: ['ranges'],
    faults: ['races'],
  },
  {
    without: 'the check that a volume is free',
    file: 'storage/volume-binder/src/matching/matcher.ts',
    text: 'if (volume && isFree(volume))',
    replacement: 'if (volume)',
    breaks: ['binding'],
    areas: ['volumes'],
    faults: ['races'],
  },
  {
    without: "the binder's live read of a claim",
    file: 'storage/volume-binder/src/volumes/reconcile.ts',
    text: 'await api.get(PersistentVolumeClaims, at)',
    replacement: 'context.caches.claims.get(at)',
    breaks: ['release'],
    areas: ['volumes'],
    faults: ['races'],
  },
];

/** Throws unless the text to replace is there exactly once. */
export async function mutatedSource(mutant: Edit): Promise<string> {
  const parts = (await readFile(pathOf(mutant), 'utf8')).split(mutant.text);
  if (parts.length === 2) return parts.join(mutant.replacement);
  throw new Error(
    `cannot take out ${mutant.without}: ${mutant.file} has "${mutant.text}" ${parts.length - 1} times`,
  );
}

export function mutating(mutant: Edit): Plugin {
  return {
    name: 'mutant',
    setup(build) {
      let isLoaded = false;
      build.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
        if (path !== pathOf(mutant)) return undefined;
        isLoaded = true;
        return { contents: await mutatedSource(mutant), loader: 'ts' };
      });
      build.onEnd(() => ({ errors: isLoaded ? [] : [{ text: `${mutant.file} is not bundled` }] }));
    },
  };
}

function pathOf({ file }: Edit): string {
  return fileURLToPath(new URL(`../../packages/${file}`, import.meta.url));
}
