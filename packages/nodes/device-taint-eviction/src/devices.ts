import {
  ResourceClaims,
  type DeviceTaintRule,
  type Index,
  type Model,
  type ObjectOf,
  type ResourceSlice,
} from '@kcm/core';

export const AllocatedClaims = ResourceClaims.select(
  'status.allocation.devices.results',
  'status.reservedFor',
);
export type AllocatedClaim = ObjectOf<typeof AllocatedClaims>;

/** One device of a claim, with a copy of the tolerations that it was allocated under. */
export type Allocation = Model<'V1DeviceRequestAllocationResult'>;
export type Device = Model<'V1Device'>;
export type DeviceTaint = Model<'V1DeviceTaint'>;

export function allocationsOf({ status }: AllocatedClaim): readonly Allocation[] {
  return status?.allocation?.devices?.results ?? [];
}

export const poolKey = (driver: string, pool: string): string => `${driver}/${pool}`;

export const byPool: Index<ResourceSlice> = ({ spec }) => [poolKey(spec.driver, spec.pool.name)];

export const byAllocatedPool: Index<AllocatedClaim> = (claim) => [
  ...new Set(allocationsOf(claim).map(({ driver, pool }) => poolKey(driver, pool))),
];

/** The narrowest name that a rule selects by. A rule without a selector selects nothing. */
export const byScope: Index<DeviceTaintRule> = ({ spec: { deviceSelector: selector, taint } }) => {
  if (!selector || taint.effect !== 'NoExecute') return [];
  if (selector.pool) return [`pool ${selector.pool}`];
  if (selector.device) return [`device ${selector.device}`];
  return [selector.driver ? `driver ${selector.driver}` : 'all'];
};

/** Where `byScope` files the rules that may select a device. */
export function scopesOf({ driver, pool, device }: Allocation): string[] {
  return [`pool ${pool}`, `device ${device}`, `driver ${driver}`, 'all'];
}

export const byAllocatedScope: Index<AllocatedClaim> = (claim) => [
  ...new Set(allocationsOf(claim).flatMap(scopesOf)),
];

/** Whether a rule's names select a device. Its class and expressions must then agree too. */
export function selectsByName({ spec }: DeviceTaintRule, allocation: Allocation): boolean {
  const selector = spec.deviceSelector;
  return (
    selector !== undefined &&
    (['driver', 'pool', 'device'] as const).every(
      (field) => selector[field] === undefined || selector[field] === allocation[field],
    )
  );
}

/** Finds a device among the slices of its pool, of which only the newest generation counts. */
export function findDevice(
  pool: readonly ResourceSlice[],
  name: string,
): { slice: ResourceSlice; device: Device } | undefined {
  const newest = pool.reduce((most, { spec }) => Math.max(most, spec.pool.generation), 0);
  for (const slice of pool) {
    if (slice.spec.pool.generation < newest) continue;
    const device = slice.spec.devices?.find((one) => one.name === name);
    if (device) return { slice, device };
  }
  return undefined;
}
