import type { ResourceClaim } from '@kcm/core';
import type { ClaimTerm } from './declarations.js';
import { asksForAdminAccess } from './generated-claims.js';

export type CountCreate = (spec: ResourceClaim['spec'], status: 'success' | 'failure') => void;

export function startMetrics({ metrics, caches, signal }: ClaimTerm): CountCreate {
  const claims = {
    name: 'resourceclaim_controller_resource_claims',
    help: 'ResourceClaims, by whether they are allocated and ask for admin access.',
    labelNames: ['allocated', 'admin_access'],
  };
  metrics.sampled(claims, signal, (gauge) => {
    for (const { spec, status } of caches.claims.list()) {
      const allocated = String(status?.allocation !== undefined);
      gauge.inc({ allocated, admin_access: String(asksForAdminAccess(spec)) });
    }
  });
  const creates = metrics.counter({
    name: 'resourceclaim_controller_creates_total',
    help: 'Requests to create a ResourceClaim, by outcome and by whether it asks for admin access.',
    labelNames: ['status', 'admin_access'],
  });
  return (spec, status) => {
    creates.inc({ status, admin_access: String(asksForAdminAccess(spec)) });
  };
}
