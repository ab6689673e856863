import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, it } from '@jest/globals';
import { temporaryDirectories } from '../leftovers.fixture.js';
import { readManifests } from './read.js';

const makeDirectory = temporaryDirectories();
const objectOf = (name) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } });
const yamlOf = (name) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`;
const BOTH = [objectOf('a'), objectOf('é')];
const TWO = `${yamlOf('a')}---\n${yamlOf('é')}`;
const LIST = { apiVersion: 'v1', kind: 'List', items: BOTH };

function fileOf(content) {
  const path = join(makeDirectory(), 'app.yaml');
  writeFileSync(path, content);
  return path;
}
const objectsIn = async (source) => (await readManifests(source)).map(({ object }) => object);

describe('readManifests', () => {
  it.each([
    ['several documents', TWO],
    [
      'empty ones and comments',
      `# top\n---\n---\n# Source: a\n${TWO}...\n--- # end\n\n---\nnull\n`,
    ],
    ['CRLF', TWO.replaceAll('\n', '\r\n')],
    ['CR alone', TWO.replaceAll('\n', '\r')],
    ['a byte-order mark', `\uFEFF${TWO}`],
    ['files with marks, joined', `\uFEFF${yamlOf('a')}---\n\uFEFF${yamlOf('é')}`],
    ['UTF-16', Buffer.from(`\uFEFF${TWO}`, 'utf16le')],
    ['big-endian UTF-16', Buffer.from(`\uFEFF${TWO}`, 'utf16le').swap16()],
    ['indented text', `\n${TWO.replace(/^/gm, '    ')}`],
    ['a List as JSON, with tabs', JSON.stringify(LIST, null, '\t')],
    ['a List in a List', JSON.stringify({ kind: 'List', items: [LIST, { kind: 'List' }] })],
    ['a JSON array', JSON.stringify(BOTH)],
    ['JSON lines', BOTH.map((object) => JSON.stringify(object)).join('\n')],
    ['JSON objects in a row', BOTH.map((object) => JSON.stringify(object, null, 2)).join('\n')],
    [
      'a typed list',
      'apiVersion: v1\nkind: ConfigMapList\nitems: [{metadata: {name: a}}, {metadata: {name: é}}]',
    ],
    [
      'anchors and merges',
      'kind: List\nitems:\n- &a {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n- <<: *a\n  metadata: {name: é}',
    ],
  ])('reads %s', async (_, content) => {
    expect(await objectsIn(fileOf(content))).toEqual(BOTH);
  });

  it('takes text, objects, URLs and lists of them', async () => {
    const sources = [
      JSON.stringify(objectOf('a')),
      [objectOf('b')],
      pathToFileURL(fileOf(yamlOf('c'))),
    ];
    expect(await objectsIn(sources)).toEqual(['a', 'b', 'c'].map(objectOf));
  });

  it.each([
    ['0644', 420],
    ['0o644', 420],
    ['yes', true],
    ['2020-01-01', '2020-01-01'],
    ['1:30', '1:30'],
    ['1e3', 1000],
    ['1.5', 1.5],
    ['.', '.'],
    ['e5', 'e5'],
    ['1.2.3', '1.2.3'],
    ['9007199254740993', 9007199254740993n],
    ['!!binary aGk=', 'hi'],
  ])('reads the scalar %s as kubectl does', async (text, value) => {
    expect((await objectsIn(`${yamlOf('a')}value: ${text}`))[0].value).toBe(value);
  });

  it.each([
    [`${TWO}data:\n\ta: b\n`, 'app.yaml:11: Tabs are not allowed'],
    [`${TWO}kind: Secret\n`, 'app.yaml:10: Map keys must be unique'],
    [`${TWO}\ndata: *nothing\n`, 'app.yaml:11: the alias *nothing has no anchor'],
    [`${TWO}data: &a [*a]\n`, 'app.yaml:10: the alias *a is inside its own anchor'],
    [`${TWO}---\nkind: Pod\n`, 'app.yaml:11: apiVersion is missing'],
    [`${TWO}---\njust words\n`, 'app.yaml:11: expected an object'],
    ['kind: List\nitems:\n- kind: List\n- apiVersion: v1\n', 'app.yaml:4: kind is missing'],
    ['apiVersion: v1\nkind: Pod\n', 'app.yaml:1: metadata.name is missing'],
    [`\`\`\`yaml\n${TWO}`, 'app.yaml:1: remove the Markdown fence'],
    [TWO.replace('kind: ', 'kind:\u00A0'), 'app.yaml:2: replace the no-break space'],
    [yamlOf('123'), 'app.yaml:1: metadata.name must be text'],
    [Buffer.from(TWO, 'latin1'), 'app.yaml:9: not valid UTF-8'],
  ])('names the file and line of fault %#', async (content, message) => {
    await expect(readManifests(fileOf(content))).rejects.toThrow(message);
  });

  it('says when a path is missing, or a folder has no manifests', async () => {
    await expect(readManifests('nowhere.yaml')).rejects.toThrow(/no such file.*nowhere.yaml/);
    await expect(readManifests(makeDirectory())).rejects.toThrow('holds no .yaml');
    await expect(readManifests(fileOf('# nothing'))).rejects.toThrow('app.yaml holds no objects');
  });
});
