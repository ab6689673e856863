import type { ReconcileContext, ResourceQuotas, WatchedKinds } from '@kcm/core';
import type { Tallies } from './tallies.js';
import type { RecentCharges } from './used.js';

export type Context = ReconcileContext<{
  for: typeof ResourceQuotas;
  state: { readonly kinds: WatchedKinds; readonly tallies: Tallies };
  memory: RecentCharges;
}>;
