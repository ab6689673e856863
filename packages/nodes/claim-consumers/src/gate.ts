import { option } from '@kcm/core';

export const dynamicResourceAllocation = option.gate(
  'DynamicResourceAllocation',
  true,
  'Runs the controllers of ResourceClaims.',
);
