import { stripVTControlCharacters } from 'node:util';
import { expect, it } from '@jest/globals';
import { Deployments, Nodes, Pods } from '@kcm/core';
import fc from 'fast-check';
import { findingOf } from './finding.js';
import { asJson, asText } from './output.js';

const stuck = (resource, name, words, more = {}) =>
  findingOf(resource, { name }, { state: 'stuck', says: [words], ...more });
const answerOf = (finding) => ({
  state: 'stuck',
  isSurvey: false,
  findings: [finding],
  unread: [],
});
const onNode = (pod, node) =>
  stuck(Pods, pod, 'Its node is not working.', { causes: [stuck(Nodes, node, 'It is silent.')] });

const tree = answerOf(
  findingOf(
    Deployments,
    { name: 'web' },
    {
      state: 'waiting',
      says: ['It waits for pods.'],
      causes: [
        onNode('web-10', 'b'),
        onNode('web-2', 'a'),
        onNode('web-3', 'a'),
        findingOf(Pods, { name: 'web-4' }, { state: 'settled', says: ['It is ready.'] }),
        findingOf(Pods, { name: 'web-5' }, { state: 'waiting', says: ['It is starting.'] }),
        stuck(Pods, 'web-1', 'Its container keeps exiting with code 1, and has restarted often.', {
          next: { advice: 'Read its log', kubectl: ['logs', "it's; odd"] },
        }),
      ],
    },
  ),
);

it('draws objects that share a cause as one line, and the worst last', () => {
  expect(asText(tree, { columns: 56 })).toBe(`deployment/web is stuck. It waits for pods.
├─ pod/web-5: It is starting.
├─ pod/web-1: Its container keeps exiting with code
│     1, and has restarted often.
│     Next: Read its log:
│       kubectl logs 'it'\\''s; odd'
└─ pod/web-2 and 2 more: Its node is not working.
   └─ node/a and 1 more: It is silent.
`);
});

it('adds colour only when asked, and nothing else with it', () => {
  const coloured = asText(tree, { hasColour: true });
  expect(coloured).toContain('\u001b[31m');
  expect(stripVTControlCharacters(coloured)).toBe(asText(tree, {}));
});

it('lets no text from the cluster steer the terminal', () => {
  const unit = fc.constantFrom(...'a \n\r\t\u001b\u0007\u007f\u009b\u2028\u202e[');
  fc.assert(
    fc.property(fc.string({ unit }), (text) => {
      const next = { advice: text, kubectl: [text] };
      const answer = {
        ...answerOf(stuck(Pods, text, text, { next, causes: [stuck(Nodes, text, text)] })),
        unread: [true, false].map((isForbidden) => ({
          resource: text,
          isForbidden,
          message: text,
        })),
      };
      const json = asJson(answer, {});
      for (const output of [asText(answer, {}), asText(answer, { columns: 40 }), json])
        expect(output.replaceAll('\n', '')).toMatch(/^[\x20-\x7e│├└─]*$/);
      expect(JSON.parse(json).findings[0].message).toBe(text);
    }),
    { seed: 1 },
  );
});
