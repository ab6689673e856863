import { removeCondition, setCondition, timestamp, type Model } from '@kcm/core';

export type Condition = Model<'V1DeploymentCondition'>;
/** A condition without its times. */
export type Finding = Pick<Condition, 'type' | 'status' | 'reason' | 'message'>;

const STYLE = { stamp: 'lastUpdateTime', movesToEnd: true } as const;

/** The conditions of a status that is being worked out. Like Go's, a changed one moves to the end. */
export class Conditions {
  #list: readonly Condition[];
  readonly #time: string;

  constructor(stored: readonly Condition[] | undefined, now: number) {
    this.#list = stored ?? [];
    this.#time = timestamp(now);
  }

  get list(): readonly Condition[] {
    return this.#list;
  }

  get(type: string): Condition | undefined {
    return this.#list.find((condition) => condition.type === type);
  }

  /** Records a finding, unless its status and reason are already there. */
  set(finding: Finding, time = this.#time): void {
    this.#list = setCondition(this.#list, finding, time, { ...STYLE, rewriteOn: 'reason' });
  }

  /** Records a finding as new, which restarts the deadline if it is about progress. */
  renew(finding: Finding, time = this.#time): void {
    this.#list = setCondition(this.#list, finding, time, { ...STYLE, rewriteOn: 'always' });
  }

  remove(type: string): void {
    this.#list = removeCondition(this.#list, type);
  }
}
