import { expect, it } from '@jest/globals';
import { ConfigMaps, Deployments, HorizontalPodAutoscalers, Nodes, Pods, Secrets } from '@kcm/core';
import { Report } from './report.js';

const metadata = { namespace: 'shop', name: 'web', uid: 'u', resourceVersion: '1' };
const template = (value) => ({ spec: { containers: [{ env: [{ name: 'KEY', value }] }] } });

function reported(...writes) {
  let text = '';
  const report = new Report((more) => (text += more));
  for (const write of writes) {
    report.add({
      controller: 'c',
      verb: 'update',
      resource: Deployments,
      namespace: 'shop',
      name: 'web',
      ...write,
    });
  }
  return { text, report };
}

it('shows the lines of an update that change, and where they are', () => {
  const condition = { lastUpdateTime: 't', message: 'm', observedGeneration: 1, reason: 'r' };
  const object = (status) => ({
    metadata,
    status: { conditions: [{ ...condition, status, type: 'Available' }] },
  });
  expect(
    reported({ subresource: 'status', before: object('False'), body: object('True') }).text,
  ).toBe(
    `c would update deployments.apps/status shop/web
  @ status.conditions
          message: m
          observedGeneration: 1
          reason: r
  -       status: "False"
  +       status: "True"
          type: Available

`,
  );
});

it('sets a merge patch against the fields that it touches, and shows a strategic one as it is', () => {
  const before = { metadata: { ...metadata, finalizers: ['a', 'b'] }, spec: { paused: true } };
  const patch = { verb: 'patch', before, body: { metadata: { finalizers: ['a'] } } };
  expect(reported(patch).text).toMatch(/web\n {4}metadata:\n.*finalizers:\n.*- a\n {2}- +- b\n\n$/);
  expect(reported({ ...patch, patchType: 'strategic' }).text).not.toMatch(/^ {2}-/m);
});

it('shows no template, pod spec or data, but says when one changes', () => {
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': 'hunter2' };
  const { text } = reported(
    {
      before: { metadata, spec: { template: template('hunter2') } },
      body: { metadata: { ...metadata, annotations }, spec: { template: template('hunter3') } },
    },
    {
      verb: 'create',
      resource: Pods,
      name: 'web-',
      body: {
        metadata: { generateName: 'web-', annotations: { a: 'hunter2' } },
        ...template('hunter2'),
      },
    },
    { verb: 'create', resource: ConfigMaps, body: { metadata, data: { a: 'hunter2' } } },
  );
  expect(text).not.toContain('hunter');
  expect(text).toContain('+   template: (changed, not shown)');
  expect(text).toContain('c would create pods shop/web-* (one or more)');
  expect(text).toContain('c would create configmaps shop/web\n');
});

it('names deletes, collections and objects outside namespaces', () => {
  const { text } = reported(
    { verb: 'delete', resource: Nodes, namespace: undefined, body: {} },
    { verb: 'deletecollection', resource: Pods, name: undefined, body: {} },
  );
  expect(text).toBe('c would delete nodes web\n\nc would delete all pods in shop\n\n');
});

it('reports a write once although its times differ, and counts autoscaler readings apart', () => {
  const at = (time, replicas = 1) => ({ body: { metadata, status: { time, replicas } } });
  const { text, report } = reported(
    at('2030-01-01T00:00:00Z'),
    at('2030-01-01T00:00:09Z'),
    at('2030-01-01T00:00:09Z', 2),
    {
      ...at(''),
      resource: HorizontalPodAutoscalers,
      subresource: 'status',
    },
  );
  expect(text.match(/would/g)).toHaveLength(3);
  expect([...report.changes]).toEqual([['c', 2]]);
  expect(report.readings).toBe(1);
});

it("keeps users' text from steering the terminal", () => {
  const { text } = reported({
    name: 'a\u001b[2J',
    body: { metadata: { labels: { constructor: '\u202e' } } },
  });
  expect(text.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
  expect(text).toContain('constructor');
});

it('shows what a JSON patch changes, and not what it tests', () => {
  const body = [
    { op: 'test', path: '/metadata/uid', value: 'u' },
    { op: 'replace', path: '/metadata/labels/a.io~1b', value: 'new' },
  ];
  const before = { metadata: { ...metadata, labels: { 'a.io/b': 'old' } } };
  expect(reported({ verb: 'patch', patchType: 'json', before, body }).text).toBe(
    `c would patch deployments.apps shop/web
    metadata:
      labels:
  -     a.io/b: old
  +     a.io/b: new

`,
  );
});

it('reports an apply only if it would change something', () => {
  const apply = { verb: 'patch', patchType: 'apply', before: { metadata, spec: { replicas: 1 } } };
  expect(reported({ ...apply, body: { spec: { replicas: 1 } } }).text).toBe('');
  expect(reported({ ...apply, body: { spec: { replicas: 2 } } }).text).toContain('would apply');
});

it('prints no value of a Secret, however it is written', () => {
  const values = { key: 'hunter2' };
  const body = { metadata: { annotations: values }, data: values, stringData: values };
  const operations = ['/data/key', '/stringData/key'].map((path) => ({
    op: 'add',
    path,
    value: 'hunter2',
  }));
  const { text, report } = reported(
    ...[
      { verb: 'create', body },
      { verb: 'update', before: body, body: { metadata } },
      { verb: 'patch', patchType: 'apply', body },
      { verb: 'patch', patchType: 'json', before: body, body: operations },
      { verb: 'patch', patchType: 'json', body: [{ op: 'replace', path: '', value: body }] },
    ].map((write) => ({ resource: Secrets, ...write })),
  );
  expect(report.changes.get('c')).toBe(5);
  expect(text).not.toContain('hunter2');
});
