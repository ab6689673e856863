import { MutatingWebhookConfigurations } from '../api/built-in.js';
import type { ObjectOf, View } from '../api/resource.js';
import type { Reader } from '../client/reader.js';

/** About as long as the apiserver takes to heed a new webhook. */
const TRUSTED_MS = 1000;
const Configurations = MutatingWebhookConfigurations.select('webhooks.rules');

/** Tells whether a webhook may edit new objects of a kind. */
export class MutatingWebhooks {
  #last?: { readonly at: number; readonly items: Promise<ObjectOf<typeof Configurations>[]> };

  constructor(private readonly reader: Reader) {}

  /** False if the configurations cannot be read, as under a narrow role. */
  async coverCreatesOf({ group, plural }: View): Promise<boolean> {
    const at = performance.now();
    if (!this.#last || at - this.#last.at > TRUSTED_MS) {
      const items = this.reader.list(Configurations, { timeoutMs: TRUSTED_MS }).then(
        (list) => list.items,
        () => [],
      );
      this.#last = { at, items };
    }
    return (await this.#last.items)
      .flatMap(({ webhooks = [] }) => webhooks.flatMap(({ rules = [] }) => rules))
      .some(
        ({ operations, apiGroups, resources }) =>
          covers(operations, 'CREATE') && covers(apiGroups, group) && covers(resources, plural),
      );
  }
}

function covers(listed: readonly string[] = [], value: string): boolean {
  return listed.some((one) => [value, `${value}/*`, '*', '*/*'].includes(one));
}
