import { messageOf, Namespaces, pause } from '@kcm/core';
import { autoscaler, deployments, tenants } from './activities/deployments.js';
import { families } from './activities/families.js';
import { cronjobs, jobs } from './activities/jobs.js';
import { budget, quota } from './activities/limits.js';
import { deploy, ROLLING } from './activities/manifests.js';
import { attachment, ranges, volumes } from './activities/scarce.js';
import { daemonsets, statefulsets } from './activities/sets.js';
import {
  namespace,
  User,
  type Activity,
  type Race,
  type Setting,
  type Step,
} from './activities/user.js';

/** Only faults scale it, when they need pods to be made. */
export const BURST = 'burst';

const ACTIVITIES = {
  deployments,
  autoscaler,
  attachment,
  families,
  tenants,
  statefulsets,
  daemonsets,
  jobs,
  cronjobs,
  budget,
  quota,
  ranges,
  volumes,
};
export type Area = keyof typeof ACTIVITIES;
export const AREAS = Object.keys(ACTIVITIES) as readonly Area[];

/** What the users of a busy cluster do. Names come and go, but the population stays the same size. */
export class Workload {
  /** The uids that users deleted. Any other deletion is a controller's. */
  readonly deleted: ReadonlySet<string>;
  readonly races: readonly Race[];
  readonly #user: User;
  readonly #activities: readonly Activity[];

  constructor(
    private readonly setting: Setting,
    areas: readonly Area[] = AREAS,
  ) {
    this.#user = new User(setting);
    this.#activities = areas.map((area) => ACTIVITIES[area](this.#user));
    this.deleted = this.#user.deleted;
    this.races = this.#activities.flatMap(({ races = [] }) => races);
  }

  async populate(): Promise<void> {
    await this.#user.create(Namespaces, { metadata: { name: namespace } });
    for (const { populate } of this.#activities) await populate?.();
  }

  /** Takes steps until `signal` aborts, and resolves to their number. */
  async churn(pauseMs: number, signal: AbortSignal): Promise<number> {
    const { clock, random } = this.setting;
    const steps = random.deal(this.#activities.flatMap((activity) => activity.steps));
    let taken = 0;
    for (; !signal.aborted; taken++) {
      await this.attempt(steps.next().value);
      await pause(clock, pauseMs, signal);
    }
    return taken;
  }

  /** A step may be refused, or find the apiserver down. The checks go by what was stored, so that does no harm. */
  async attempt(step: Step): Promise<void> {
    await step().catch((error: unknown) => this.setting.note(`that failed: ${messageOf(error)}`));
  }

  /** Five pods are made in three batches, so a fault can strike between them. */
  burst(replicas: 0 | 5): Promise<void> {
    return deploy(this.#user, { ...ROLLING, name: BURST }, { replicas });
  }
}
