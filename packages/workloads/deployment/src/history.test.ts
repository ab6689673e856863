import { expect, it } from '@jest/globals';
import { REVISION, ROLLBACK_TO } from './annotations.js';
import { expiredSets, rollBack } from './history.js';
import { deployment, family, set, template } from './objects.fixture.js';

const empty = (name, revision, more) => set(name, 0, 0, { revision, ...more });

it.each([
  ['the lowest revisions', 1, [empty('a', 3), empty('b', 1), empty('c', 2)], ['b', 'c']],
  ['nothing within the limit', 3, [empty('a', 1), empty('b', 2)], []],
  ['never the current one', 0, [empty('new', 1)], []],
  ['none that wants pods', 0, [set('a', 1, 0, { status: { replicas: 0 } })], []],
  ['none that has pods', 0, [empty('a', 1, { status: { replicas: 1 } })], []],
  ['none whose status is behind', 0, [empty('a', 1, { metadata: { generation: 2 } })], []],
  [
    'none for one that is going',
    1,
    [empty('a', 1), empty('b', 2, { metadata: { deletionTimestamp: 'now' } })],
    [],
  ],
])('expires %s', (_what, revisionHistoryLimit, sets, names) => {
  expect(
    expiredSets(deployment({ revisionHistoryLimit }), family(...sets)).map(
      ({ metadata }) => metadata.name,
    ),
  ).toEqual(names);
});

const asking = deployment({
  metadata: { annotations: { [ROLLBACK_TO]: '0', [REVISION]: '3', cause: 'new' } },
});

it('rolls back the template and the annotations that went with it', () => {
  const target = empty('b', 2, { metadata: { annotations: { note: 'b' } } });
  target.spec.template.metadata.labels['pod-template-hash'] = 'x';
  const rolled = rollBack(asking, family(target, empty('a', 1), empty('new', 3)), 0n).deployment;
  expect(rolled.spec.template).toEqual(template('b'));
  expect(rolled.metadata.annotations).toEqual({ [REVISION]: '3', note: 'b' });
});

it.each([
  [0, 'DeploymentRollbackRevisionNotFound'],
  [7, 'DeploymentRollbackRevisionNotFound'],
  [3, 'DeploymentRollbackTemplateUnchanged'],
])('only drops a request for revision %i', (revision, reason) => {
  const answer = rollBack(asking, family(empty('new', 3)), BigInt(revision));
  expect(answer).toMatchObject({ type: 'warning', reason, deployment: { spec: asking.spec } });
  expect(answer.deployment.metadata.annotations).toEqual({ [REVISION]: '3', cause: 'new' });
});
