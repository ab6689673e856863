import { expect, it } from '@jest/globals';
import { annotated, MADE_FROM } from './annotations.js';
import { familyOf, madeFromMark } from './family.js';
import { deployment, set, template } from './objects.fixture.js';
import { fingerprint } from './template.js';

it('takes the oldest of two ReplicaSets with the template as current', () => {
  const younger = set('new', 1, 1, {
    metadata: { name: 'a', creationTimestamp: '2030-01-02T00:00:00Z' },
  });
  const older = set('new', 1, 1, {
    metadata: { name: 'b', creationTimestamp: '2030-01-01T00:00:00Z' },
  });
  expect(familyOf(deployment(), [younger, older])).toEqual({ current: older, old: [younger] });
});

it('trusts a mark only for its template, and only on the ReplicaSet that it was made for', () => {
  const mark = { [MADE_FROM]: madeFromMark(set('edited', 1), fingerprint(template('new'))) };
  const marked = annotated(set('edited', 1), mark);
  expect(familyOf(deployment(), [marked]).current).toBe(marked);
  expect(familyOf(deployment({ template: template('next') }), [marked]).current).toBeUndefined();
  expect(familyOf(deployment(), [annotated(set('copy', 1), mark)]).current).toBeUndefined();
});
