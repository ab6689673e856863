import type { Pass, Term } from '@kcm/core';
import type { Matcher } from './matching/matcher.js';
import type { BinderMetrics } from './metrics.js';
import type { options } from './options.js';
import type { Recycler } from './volumes/recycler.js';
import type { watches } from './watches.js';

/** What the reconcile of a claim or of a volume works with. */
export interface Context extends Pass, Term<typeof watches, typeof options> {
  readonly matcher: Matcher;
  readonly recycler: Recycler;
  readonly measures: BinderMetrics;
  readonly wakeClaim: (key: string) => void;
}
