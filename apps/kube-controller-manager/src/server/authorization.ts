import type { Client, Model } from '@kcm/core';
import type { Settings } from '../flags/settings.js';
import type { User } from './authentication.js';
import { Reviews } from './reviews.js';

type Verdict = Model<'V1SubjectAccessReviewStatus'>;

const ACCESS_REVIEW = { apiVersion: 'authorization.k8s.io/v1', kind: 'SubjectAccessReview' };

/** Tells whether a user may ask for a path. */
export class Authorizer {
  readonly #reviews?: Reviews<Verdict>;
  readonly #openPaths: readonly string[];

  constructor(
    client: Client | undefined,
    { openPaths, allowedMs, deniedMs }: Settings['authorization'],
  ) {
    this.#openPaths = openPaths.map((path) => path.replace(/^\/?/, '/'));
    this.#reviews =
      client &&
      new Reviews<Verdict>(client, ACCESS_REVIEW, ({ allowed }) =>
        allowed ? allowedMs : deniedMs,
      );
  }

  async decide({ username, ...user }: User, verb: string, path: string): Promise<Verdict> {
    const isOpen = this.#openPaths.some((open) =>
      open.endsWith('*') ? path.startsWith(open.slice(0, -1)) : path === open,
    );
    if (isOpen || user.groups?.includes('system:masters')) return { allowed: true };
    const spec = { ...user, user: username, nonResourceAttributes: { verb, path } };
    return (await this.#reviews?.ask(spec)) ?? { allowed: false };
  }
}
