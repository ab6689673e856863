import { X509Certificate } from 'node:crypto';
import { CertificateSigningRequests, type ObjectOf } from '@kcm/core';

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

export const Requests = CertificateSigningRequests.select(
  'metadata.creationTimestamp',
  'status.certificate',
  'status.conditions.type',
  'status.conditions.lastUpdateTime',
);

export interface Deadline {
  readonly at: number;
  /** Such as "an hour after it was denied". */
  readonly reason: string;
}

/** When a request is of no more use. One with only unknown conditions is another program's, and stays. */
export function deadlineOf({ metadata, status }: ObjectOf<typeof Requests>): Deadline | undefined {
  const { conditions = [], certificate } = status ?? {};
  const deadlines: Deadline[] = [];
  const add = (since: string | undefined, delayMs: number, reason: string): void => {
    const at = Date.parse(since ?? '') + delayMs;
    if (!Number.isNaN(at)) deadlines.push({ at, reason });
  };

  if (conditions.length === 0) {
    add(metadata.creationTimestamp, DAY_MS, 'a day after it was made, with no decision');
  }
  for (const { type, lastUpdateTime } of conditions) {
    if (type === 'Denied') add(lastUpdateTime, HOUR_MS, 'an hour after it was denied');
    if (type === 'Failed') add(lastUpdateTime, HOUR_MS, 'an hour after it failed');
    if (type !== 'Approved') continue;
    if (certificate) {
      add(lastUpdateTime, HOUR_MS, 'an hour after it was approved');
      add(expiryOf(certificate), 0, 'when its certificate expires');
    } else {
      add(lastUpdateTime, DAY_MS, 'a day after it was approved, with no certificate');
    }
  }
  return deadlines.sort((a, b) => a.at - b.at)[0];
}

function expiryOf(certificate: string): string | undefined {
  try {
    return new X509Certificate(Buffer.from(certificate, 'base64')).validTo;
  } catch {
    // The hour after its approval still applies.
    return undefined;
  }
}
