import { Quantity, type HorizontalPodAutoscaler } from '@kcm/core';
import type { Settings } from '../options.js';

/** How far below and above its target a reading may be, as fractions of the target. */
export interface Tolerance {
  readonly down: number;
  readonly up: number;
}

export function toleranceOf(
  { spec }: HorizontalPodAutoscaler,
  settings: Pick<Settings, 'tolerance' | 'configurableTolerance'>,
): Tolerance {
  const { scaleDown, scaleUp } = (settings.configurableTolerance && spec?.behavior) || {};
  return {
    down: fractionOf(scaleDown?.tolerance) ?? settings.tolerance,
    up: fractionOf(scaleUp?.tolerance) ?? settings.tolerance,
  };
}

export function tolerates({ down, up }: Tolerance, ratio: number): boolean {
  return 1 - down <= ratio && ratio <= 1 + up;
}

/** Digits times a power of ten, and not the nearest double: on the very edge, Go's rounding decides. */
function fractionOf(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  let digits = Quantity.parse(text).nanos;
  for (const unit of [1e-9, 1e-6, 1e-3]) {
    if (digits % 1000n !== 0n) return Number(digits) * unit;
    digits /= 1000n;
  }
  return Number(digits);
}
