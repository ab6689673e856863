import type { Controller } from '../controller/controller.js';
import type { Option } from '../controller/options.js';

/** What a controller that is not enabled lacks, found by trying it with other options. */
export function whySkipped(controller: Controller): string {
  const unset = Object.entries(controller.options).filter(([key]) => {
    const value = controller.values[key];
    return value === false || value === '';
  });
  const enables = (some: typeof unset): boolean => {
    const values = some.map(([key, { kind }]) => [key, kind === 'string' ? 'set' : true] as const);
    try {
      return controller.with(Object.fromEntries(values)).isEnabled;
    } catch {
      // An option's own check may refuse the trial value.
      return false;
    }
  };
  if (!enables(unset)) return 'its options turn it off';
  // From the last, so that of several options that would each do, the first is named.
  const needed = unset.reduceRight((kept, one) => {
    const others = kept.filter((other) => other !== one);
    return enables(others) ? others : kept;
  }, unset);
  return `it needs ${needed.map(([, option]) => settingOf(option)).join(' and ')}`;
}

function settingOf({ kind, flag }: Option<unknown>): string {
  if (kind === 'gate') return `--feature-gates=${flag}=true`;
  return kind === 'boolean' ? `--${flag}=true` : `--${flag}`;
}
