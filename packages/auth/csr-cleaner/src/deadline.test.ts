import { X509Certificate } from 'node:crypto';
import { rootCertificates } from 'node:tls';
import { expect, it } from '@jest/globals';
import { deadlineOf } from './deadline.js';

const HOUR = 3_600_000;
const [pem] = rootCertificates;
const expiresAt = Date.parse(new X509Certificate(pem).validTo);
const at = (hours) => new Date(expiresAt + hours * HOUR).toISOString();

// Hours count from the certificate's expiry. Each request was made at -100.
it.each([
  [{}, undefined, -76],
  [{ Denied: -50 }, undefined, -49],
  [{ Approved: -50 }, undefined, -26],
  [{ Approved: -50, Failed: -40 }, undefined, -39],
  [{ Approved: -50 }, pem, -49],
  [{ Approved: -50 }, 'unreadable', -49],
  [{ Approved: -0.5 }, pem, 0],
  [{ Considered: -50 }, undefined, undefined],
])('a request with the conditions %j is due in time (%#)', (times, certificate, due) => {
  const conditions = Object.entries(times).map(([type, hours]) => ({
    type,
    lastUpdateTime: at(hours),
  }));
  const status = { conditions, certificate: certificate && btoa(certificate) };
  const deadline = deadlineOf({ metadata: { creationTimestamp: at(-100) }, status });
  expect(deadline && (deadline.at - expiresAt) / HOUR).toBe(due);
});
