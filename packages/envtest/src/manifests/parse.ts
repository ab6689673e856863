import { isRecord, messageOf } from '@kcm/core';
import { isMap, isNode, isSeq, LineCounter, parseAllDocuments, type Tags } from 'yaml';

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

/** kubectl reads YAML 1.1, where `yes` is true and `0644` is octal, but leaves dates and `1:30` as text. */
function asKubectlReads(tags: Tags): Tags {
  return tags.filter(
    (tag) => typeof tag === 'string' || !(tag.tag.endsWith(':timestamp') || tag.format === 'TIME'),
  );
}

/** The objects in some YAML or JSON. `file` is what errors call it. */
export function parseManifests(text: string, file: string): Manifest[] {
  const lineCounter = new LineCounter();
  const originAt = (offset: number): string => `${file}:${lineCounter.linePos(offset).line}`;
  const documents = parseAllDocuments(text, {
    version: '1.1',
    customTags: asKubectlReads,
    intAsBigInt: true,
    prettyErrors: false,
    lineCounter,
  });
  return documents.flatMap((document) => {
    const [error] = document.errors;
    if (error) throw new Error(`${originAt(error.pos[0])}: ${error.message}`);
    const start = document.contents?.range[0] ?? 0;
    let value: unknown;
    try {
      value = document.toJS({ maxAliasCount: 10_000 });
    } catch (cause) {
      throw new Error(`${originAt(start)}: ${messageOf(cause)}`, { cause });
    }
    if (value === null) return [];
    return manifestsIn(value, (path) => {
      const node = path.length > 0 && isCollection(document.contents) && document.getIn(path, true);
      return originAt(isNode(node) ? (node.range?.[0] ?? start) : start);
    });
  });
}

function isCollection(node: unknown): boolean {
  return isMap(node) || isSeq(node);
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
