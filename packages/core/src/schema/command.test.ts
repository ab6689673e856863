import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { expect, it } from '@jest/globals';
import { stringify } from 'yaml';
import { complaints } from '../compiler.fixture.js';
import { resourceCommand } from './command.js';
import { Websites } from './websites.fixture.js';

async function run(args, input: string | Buffer = '') {
  const printed = { stdout: '', stderr: '' };
  const code = await resourceCommand(args, {
    stdin: Readable.from([Buffer.from(input)]),
    stdout: { write: (text) => (printed.stdout += text) },
    stderr: { write: (text) => (printed.stderr += text) },
  });
  return { code, ...printed };
}

const POLICIES = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: tlspolicies.example.com }
spec:
  group: example.com
  scope: Cluster
  names: { kind: TLSPolicy, plural: tlspolicies }
  versions:
    - name: v1alpha1
      served: true
      storage: false
      schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } }
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            max-age: { type: array, items: { type: string, enum: ['a"b', c], nullable: true } }
`;
const manifest = `kind: Namespace\n---\n${stringify(Websites.definition)}---${POLICIES}---\n`;

it('prints resources with the types of their schemas', async () => {
  const { stdout } = await run(['-'], manifest);
  const uses = `
    declare const site: Website, policy: TLSPolicy;
    const image: string = site.spec.image, port: number | string | undefined = site.spec.port;
    const tier: 'free' | 'paid' | undefined = site.spec.tier;
    const ages: readonly ('a"b' | 'c' | null)[] | undefined = policy['max-age'];
    site.spec.env?.a?.length, site.spec.extra?.a, site.metadata.uid, TLSPolicies.id;
    Websites.select('status.conditions[type=Ready].status');
    // @ts-expect-error
    site.spec.imag;
    // @ts-expect-error
    site.status.replicas;
    // @ts-expect-error
    site.spec.image = '';
    // @ts-expect-error
    const note: string | undefined = site.spec.note;`;
  const file = fileURLToPath(new URL('printed.ts', import.meta.url));
  expect(complaints({ [file]: stdout + uses })).toEqual([]);
  expect(stdout).toContain('/** Default: 1. */');
  expect(stdout).toMatch(
    /version: "v1",\s+kind: "TLSPolicy",\s+plural: "tlspolicies",\s+namespaced: false/,
  );
});

it('reads a file as editors save it, and a List', async () => {
  const clean = await run(['-'], manifest);
  const saved = `\ufeff${manifest.replaceAll('\n', '\r\n')}`;
  expect(await run(['-'], saved)).toEqual(clean);
  expect(await run(['-'], Buffer.from(saved, 'utf16le'))).toEqual(clean);
  const list = JSON.stringify({ kind: 'List', items: [Websites.definition] });
  expect(clean.stdout).toContain((await run(['-'], list)).stdout);
});

it('takes the version that is asked for', async () => {
  const { stdout } = await run(['--api-version=v1alpha1', '-'], POLICIES);
  expect(stdout).toContain('version: "v1alpha1"');
});

it.each([
  [['missing.yaml'], '', 'cannot read the file missing.yaml: no such file'],
  [['-'], 'kind: Pod', 'there is no CustomResourceDefinition in -'],
  [['-'], 'a: [', 'line 1'],
  [
    ['-'],
    POLICIES.replace('scope: Cluster', ''),
    'tlspolicies.example.com is not valid: spec.scope',
  ],
  [['-'], `${POLICIES}---${POLICIES}`, 'two kinds would export TLSPolicy'],
  [['--api-version=v2', '-'], POLICIES, 'does not serve v2, only v1alpha1, v1'],
  [[], '', 'Usage'],
])('says what is wrong and prints no module: %j %#', async (args, input, problem) => {
  const { code, stdout, stderr } = await run(args, input);
  expect(stderr).toContain(problem);
  expect([code > 0, stdout]).toEqual([true, '']);
});
