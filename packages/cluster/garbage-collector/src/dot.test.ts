import { expect, it } from '@jest/globals';
import { drawGraph } from './dot.js';
import { graphOf, refTo, thing, WAITING } from './objects.fixture.js';

const child = (name: string, ...owners: string[]) =>
  thing(name, { ownerReferences: owners.map((owner) => refTo(owner)) });
const edgesIn = (dot: string) => dot.match(/"\w+" -> "\w+"/g);

it('draws objects, blocking references and owners that were never seen', async () => {
  const ownerReferences = [refTo('a', { blockOwnerDeletion: true }), refTo('lost')];
  const graph = graphOf([thing('a', WAITING), thing('b', { ownerReferences })]);
  expect(await drawGraph(graph, [])).toBe(String.raw`strict digraph full {
  "a" [label="example.com/v1 Thing\nhere/a\n(deleting its dependents)"];
  "b" [label="example.com/v1 Thing\nhere/b"];
  "b" -> "a" [style=bold];
  "lost" [label="example.com/v1 Thing\nlost\n(not seen)", style=dashed];
  "b" -> "lost";
}
`);
});

it('draws only the owners and dependents of a chosen uid', async () => {
  const family = [child('b', 'a'), child('sibling', 'a'), child('c', 'b', 'stranger')];
  const dot = await drawGraph(graphOf([thing('a'), thing('stranger'), ...family]), ['b']);
  expect(edgesIn(dot)).toEqual(['"b" -> "a"', '"c" -> "b"']);
  expect(dot).not.toMatch(/sibling|stranger/);
});

it('keeps the text of a reference inside its quotes', async () => {
  const dot = await drawGraph(graphOf([child('a', 'x\\"];\nevil [')]), []);
  expect(dot).toContain(String.raw`"a" -> "x\\\"];${'\uFFFD'}evil [";`);
});

it('walks a chain of 10,000 from its middle', async () => {
  const chain = Array.from({ length: 10_000 }, (_, i) => child(`o${i + 1}`, `o${i}`));
  expect(edgesIn(await drawGraph(graphOf(chain), ['o5000']))).toHaveLength(10_000);
});
