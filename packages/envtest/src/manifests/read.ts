import { isUtf8 } from 'node:buffer';
import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { messageOf } from '@kcm/core';
import { manifestsIn, parseManifests, type Manifest } from './parse.js';

/** YAML or JSON text, the path or URL of a file or folder, an object, or a list of any of these. */
export type ManifestSource = string | URL | object | readonly ManifestSource[];

export async function readManifests(source: ManifestSource): Promise<Manifest[]> {
  if (Array.isArray(source)) return (await Promise.all(source.map(readManifests))).flat();
  if (source instanceof URL) return readSome(fileURLToPath(source));
  if (typeof source !== 'string') return manifestsIn(source, () => '<object>');
  const isText = source.includes('\n') || /^\s*([{[]|$)/.test(source);
  return isText ? parseManifests(source, '<text>') : readSome(source);
}

/** An empty file is more likely a failed export than a wish to apply nothing. */
async function readSome(path: string): Promise<Manifest[]> {
  const manifests = await readPath(path);
  if (manifests.length === 0) throw new Error(`${path} holds no objects`);
  return manifests;
}

async function readPath(path: string): Promise<Manifest[]> {
  const found = await stat(path).catch((cause: unknown) => {
    throw new Error(`cannot read manifests: ${messageOf(cause)}`, { cause });
  });
  if (!found.isDirectory()) return parseManifests(decode(await readFile(path), path), path);
  const names = (await readdir(path)).filter(
    (name) => /^[^.].*\.(ya?ml|json)$/i.test(name) && !/^kustomization\./i.test(name),
  );
  if (names.length === 0) throw new Error(`${path} holds no .yaml, .yml or .json file`);
  return (await Promise.all(names.sort().map((name) => readPath(join(path, name))))).flat();
}

/** Like kubectl, it reads UTF-16 too, which is what PowerShell's `>` writes. */
function decode(bytes: Buffer, path: string): string {
  const mark = bytes.toString('hex', 0, 2);
  const encoding = mark === 'fffe' ? 'utf-16le' : mark === 'feff' ? 'utf-16be' : 'utf-8';
  const text = new TextDecoder(encoding).decode(bytes);
  if (encoding !== 'utf-8' || isUtf8(bytes)) return text;
  const line = text.slice(0, text.indexOf('\uFFFD')).split('\n').length;
  throw new Error(`${path}:${line}: not valid UTF-8: save the file in that encoding`);
}
