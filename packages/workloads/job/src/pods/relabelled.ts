import { controllerIn, controllerOf, matchesSelector, type Cache, type Job } from '@kcm/core';
import { openByJob, type JobPod } from './views.js';

/**
 * The counted pods that their Job's selector no longer matches, and that it must release. They are
 * noted as they change, since a reconcile does not look at counted pods.
 */
export class RelabelledPods {
  readonly #namesByJob = new Map<string, Set<string>>();

  constructor(
    private readonly jobs: Cache<Job>,
    private readonly pods: Cache<JobPod>,
  ) {}

  observe(pod: JobPod | undefined, previous: JobPod | undefined): void {
    if (previous) this.#forget(previous);
    const job = pod && openByJob(pod).length === 0 && controllerIn(this.jobs, pod);
    if (!job || matchesSelector(job.spec?.selector, pod.metadata.labels)) return;
    const names = this.#namesByJob.get(job.metadata.uid) ?? new Set<string>();
    this.#namesByJob.set(job.metadata.uid, names.add(pod.metadata.name));
  }

  of({ metadata: { namespace, uid } }: Job): JobPod[] {
    const names = [...(this.#namesByJob.get(uid) ?? [])];
    return names.flatMap((name) => this.pods.get({ namespace, name }) ?? []);
  }

  #forget(pod: JobPod): void {
    const uid = controllerOf(pod)?.uid ?? '';
    const names = this.#namesByJob.get(uid);
    if (names?.delete(pod.metadata.name) && names.size === 0) this.#namesByJob.delete(uid);
  }
}
