import { asKubectlReads, isRecord, messageOf } from '@kcm/core';
import { isNode, LineCounter, parseAllDocuments, visit, type Document } from 'yaml';

const MOST_ALIAS_USES = 10_000;
/** The parser's own words for these point nowhere near the cause. */
const PASTING_MISTAKES = [
  [/^```/, 'remove the Markdown fence'],
  [/\u00A0/, 'replace the no-break space with a plain one'],
] as const;

export interface ManifestObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { name?: string; generateName?: string; namespace?: string };
}

export interface Manifest {
  readonly object: ManifestObject;
  /** Such as `app.yaml:12`. */
  readonly origin: string;
}

/** The objects in some YAML or JSON. `file` is what errors call it. */
export function parseManifests(text: string, file: string): Manifest[] {
  const lineCounter = new LineCounter();
  const originAt = (offset = 0): string => `${file}:${lineCounter.linePos(offset).line}`;
  const source = tidied(text);
  const documents = parseAllDocuments(source, {
    version: '1.1',
    customTags: asKubectlReads,
    prettyErrors: false,
    lineCounter,
  });
  return documents.flatMap((document) => {
    const start = document.contents?.range[0];
    const value = valueOf(document, originAt, source);
    if (value === null) return [];
    return manifestsIn(value, (path) => {
      const node = document.getIn(path, true);
      return originAt(isNode(node) ? node.range?.[0] : start);
    });
  });
}

/** Makes YAML of the forms that kubectl or a template literal allows, keeping each line's number. */
function tidied(text: string): string {
  const lines = text.replace(/\r\n?/g, '\n').replace(/^\uFEFF/gm, '');
  const indent = /^([ \t]*)[^\s#]/m.exec(lines)?.[1] ?? '';
  const flush = lines.replace(new RegExp(`^${indent}`, 'gm'), '');
  // JSON objects one after another, as jq prints them.
  return /^\s*\{/.test(flush) ? flush.replace(/(\}[ \t]*\n+)\{/g, '$1--- {') : flush;
}

function valueOf(
  document: Document.Parsed,
  originAt: (offset?: number) => string,
  source: string,
): unknown {
  const [error] = document.errors;
  if (error) {
    const [offset] = error.pos;
    const [line = ''] = source.slice(source.lastIndexOf('\n', offset) + 1).split('\n', 1);
    const cause = PASTING_MISTAKES.find(([sign]) => sign.test(line))?.[1] ?? error.message;
    throw new Error(`${originAt(offset)}: ${cause}`);
  }
  visit(document, {
    Alias(_, alias, ancestors) {
      const anchor = alias.resolve(document);
      if (anchor && !ancestors.includes(anchor)) return;
      const problem = anchor ? 'is inside its own anchor' : 'has no anchor before it';
      throw new Error(`${originAt(alias.range?.[0])}: the alias *${alias.source} ${problem}`);
    },
  });
  try {
    return document.toJS({ maxAliasCount: MOST_ALIAS_USES });
  } catch (cause) {
    throw new Error(`${originAt(document.contents?.range[0])}: ${messageOf(cause)}`, { cause });
  }
}

type Path = readonly (string | number)[];

/** Checks an object, or each one in a `List` or an array. */
export function manifestsIn(
  value: unknown,
  originOf: (path: Path) => string,
  path: Path = [],
): Manifest[] {
  if (Array.isArray(value)) {
    return value.flatMap((item, index) => manifestsIn(item, originOf, [...path, index]));
  }
  const origin = originOf(path);
  if (!isRecord(value)) throw new Error(`${origin}: expected an object with apiVersion and kind`);
  const { apiVersion, kind, metadata, items } = value;
  if (typeof kind !== 'string') throw new Error(`${origin}: kind is missing`);
  if (kind === 'List' || (kind.endsWith('List') && items !== undefined)) {
    // The items of a PodList, say, need not repeat what they are.
    const implied = kind === 'List' ? {} : { apiVersion, kind: kind.slice(0, -'List'.length) };
    if (!Array.isArray(items ?? [])) throw new Error(`${origin}: items must be a list`);
    const listed = ((items ?? []) as unknown[]).map((item) =>
      isRecord(item) ? { ...implied, ...item } : item,
    );
    return manifestsIn(listed, originOf, [...path, 'items']);
  }
  if (typeof apiVersion !== 'string') throw new Error(`${origin}: apiVersion is missing`);
  if (!isRecord(metadata) || (metadata.name ?? metadata.generateName) == null) {
    throw new Error(`${origin}: metadata.name is missing`);
  }
  for (const field of ['name', 'generateName', 'namespace']) {
    if (typeof (metadata[field] ?? '') !== 'string') {
      throw new Error(`${origin}: metadata.${field} must be text: put it in quotes`);
    }
  }
  return [{ object: { ...value, apiVersion, kind, metadata }, origin }];
}
