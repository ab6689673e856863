import { expect, it } from '@jest/globals';
import { modeOf } from './mode.js';

it.each([
  [[], 'sandbox'],
  [['--help'], 'manager'],
  [['--kubeconfig=a', '-v=2'], 'manager'],
  [['-v=2', '--kubeconfig', 'a'], 'manager'],
  [['-v=2'], 'unclear'],
  [['--kubeconfig'], 'unclear'],
  [['--kubeconfig='], 'unclear'],
  [['--kubeconfig=a', '--kubeconfig', ''], 'unclear'],
])('takes %j to mean: %s', (argv, mode) => {
  expect(modeOf(argv)).toBe(mode);
});
