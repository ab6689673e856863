import { isReservedFor, usesClaim, type ClaimingPod } from '@kcm/claim-consumers';
import type { DeviceClass, DeviceTaintRule, ResourceSlice } from '@kcm/core';
import {
  allocationsOf,
  findDevice,
  selectsByName,
  type AllocatedClaim,
  type Allocation,
  type Device,
  type DeviceTaint,
} from './devices.js';
import { evictionTime } from './tolerations.js';

/** Where taints come from: the caches, or live reads. */
export interface TaintSources {
  readonly poolOf: (allocation: Allocation) => readonly ResourceSlice[];
  readonly rulesFor: (allocation: Allocation) => readonly DeviceTaintRule[];
  readonly classNamed: (name: string) => DeviceClass | undefined;
}

/** Whether all of a rule's expressions hold for a device. */
export type Evaluate = (
  rule: DeviceTaintRule,
  expressions: readonly string[],
  driver: string,
  device: Device,
) => Promise<boolean>;

/** A taint that will evict a pod, and the objects that this rests on. */
export interface DueTaint {
  readonly dueAt: number;
  readonly taint: DeviceTaint;
  readonly claim: AllocatedClaim;
  readonly allocation: Allocation;
  readonly slice: ResourceSlice;
  readonly rule?: DeviceTaintRule;
}

/** The taint that evicts a pod first. */
export async function firstDueTaint(
  pod: ClaimingPod,
  claims: readonly AllocatedClaim[],
  sources: TaintSources,
  evaluate: Evaluate,
): Promise<DueTaint | undefined> {
  let first: DueTaint | undefined;
  for (const claim of claims.filter((one) => usesClaim(pod, one) && isReservedFor(one, pod))) {
    for (const allocation of allocationsOf(claim)) {
      const found = findDevice(sources.poolOf(allocation), allocation.device);
      if (!found) continue;
      const { slice, device } = found;
      const candidates = [
        ...(device.taints ?? []).map((taint) => ({ taint, rule: undefined })),
        ...sources.rulesFor(allocation).map((rule) => ({ taint: rule.spec.taint, rule })),
      ];
      for (const { taint, rule } of candidates) {
        const dueAt = evictionTime(taint, allocation);
        if (dueAt === undefined || (first && first.dueAt <= dueAt)) continue;
        if (rule && !(await selects(rule, allocation, device, sources, evaluate))) continue;
        first = { dueAt, taint, claim, allocation, slice, rule };
      }
    }
  }
  return first;
}

async function selects(
  rule: DeviceTaintRule,
  allocation: Allocation,
  device: Device,
  { classNamed }: TaintSources,
  evaluate: Evaluate,
): Promise<boolean> {
  if (!selectsByName(rule, allocation)) return false;
  const { deviceClassName, selectors = [] } = rule.spec.deviceSelector ?? {};
  const deviceClass = deviceClassName ? classNamed(deviceClassName) : undefined;
  if (deviceClassName && !deviceClass) return false;
  const all = [...(deviceClass?.spec.selectors ?? []), ...selectors];
  // A kind of selector that is newer than this program must not widen the rule.
  const expressions = all.map(({ cel }) => cel?.expression ?? 'false');
  return expressions.length === 0 || evaluate(rule, expressions, allocation.driver, device);
}
