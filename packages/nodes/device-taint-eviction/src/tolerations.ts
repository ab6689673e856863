import { toleratesTaint } from '@kcm/core';
import type { Allocation, DeviceTaint } from './devices.js';

/**
 * When a taint evicts the users of a device, or `undefined` for never. Of the tolerations that match,
 * one without seconds holds for ever, and otherwise the shortest decides.
 */
export function evictionTime(
  taint: DeviceTaint,
  { tolerations = [] }: Pick<Allocation, 'tolerations'>,
): number | undefined {
  if (taint.effect !== 'NoExecute') return undefined;
  const seconds = tolerations
    .filter((one) => toleratesTaint(one, taint))
    .map(({ tolerationSeconds }) => tolerationSeconds ?? Infinity);
  if (seconds.includes(Infinity)) return undefined;
  const toleratedMs = seconds.length > 0 ? Math.max(0, Math.min(...seconds)) * 1000 : 0;
  // The server dates every taint that comes without a time.
  return (taint.timeAdded ? Date.parse(taint.timeAdded) : 0) + toleratedMs;
}
