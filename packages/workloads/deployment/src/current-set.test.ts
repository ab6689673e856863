import { expect, it } from '@jest/globals';
import { MADE_FROM, REVISION } from './annotations.js';
import { asCurrentSet, currentSetName, draftCurrentSet, freshlyMade } from './current-set.js';
import { deployment, set } from './objects.fixture.js';

const HISTORY = 'deployment.kubernetes.io/revision-history';

it('never cuts a long name just after a dot', () => {
  const name = `${'a'.repeat(241)}.${'b'.repeat(11)}`;
  expect(currentSetName(deployment({ metadata: { name } }))).toMatch(/^a{241}-\w{10}$/);
});

it('refuses a selector that its own ReplicaSet could not match', () => {
  const selector = { matchExpressions: [{ key: 'pod-template-hash', operator: 'DoesNotExist' }] };
  expect(() => draftCurrentSet(deployment({ selector }), [], 1)).toThrow('pod-template-hash');
});

it.each([
  ['gives an adopted ReplicaSet the next revision', {}, { [REVISION]: '6' }],
  ['replaces a revision that is no number', { [REVISION]: 'x' }, { [REVISION]: '6' }],
  ['never lowers a revision', { [REVISION]: '9' }, { [REVISION]: '9' }],
  [
    'keeps former revisions',
    { [REVISION]: '3', [HISTORY]: '1' },
    { [REVISION]: '6', [HISTORY]: '1,3' },
  ],
  [
    'drops the oldest beyond 2,000 characters',
    { [REVISION]: '3', [HISTORY]: `77${',1'.repeat(999)}` },
    { [REVISION]: '6', [HISTORY]: `${'1,'.repeat(999)}3` },
  ],
])('%s', (_what, annotations, expected) => {
  const parent = deployment({ metadata: { annotations: { [REVISION]: '5', [MADE_FROM]: 'x' } } });
  const current = set('new', 1, 1, { metadata: { annotations } });
  expect(
    asCurrentSet(parent, current, [set('a', 0, 0, { revision: 5 })]).metadata.annotations,
  ).toEqual(expected);
});

it.each([
  ['is unchanged and the latest', { revision: 2 }, true],
  ['has been edited', { revision: 2, metadata: { generation: 2 } }, false],
  ['has been superseded', { revision: 1 }, false],
  ['has no revision', {}, false],
])(
  'knows whether it has just made a ReplicaSet of the right name that %s',
  (_what, how, isFresh) => {
    const named = set(currentSetName(deployment()), 1, 1, how);
    const other = set('other', 1, 1, { revision: how.revision && 3 - how.revision });
    expect(freshlyMade(deployment(), [other, named])).toBe(isFresh ? named : undefined);
  },
);

it.each([
  ['3546343826724305832', '3546343826724305833'],
  ['+007', '8'],
  ['9223372036854775807', '9223372036854775807'],
  ['9223372036854775808', '1'],
])('follows revision %s with %s', (revision, next) => {
  const { metadata } = draftCurrentSet(deployment(), [set('a', 0, 0, { revision })], 1);
  expect(metadata.annotations[REVISION]).toBe(next);
});

it("names a new ReplicaSet in Go's alphabet, and knows one just made under its format 1 name", () => {
  expect(currentSetName(deployment())).toMatch(/-[456789bcdf]{10}$/);
  const stored = set('web-6xtc46gbls', 1, 1, { revision: 1 });
  expect(freshlyMade(deployment(), [stored])).toBe(stored);
});
