import { createHash } from 'node:crypto';
import { appName, nodeName, ORIGINAL } from './workload.js';

const VARYING =
  /app-00000|team-000|10\.96\.100\.100|10\.128\.0\.|node-(\d{3})|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/g;
/** A multiple of the number of zones, so that a copy's slices name the right ones. */
const NODE_STRIDE = 20;

/**
 * Turns bytes about the original application into the same about another. Everything is replaced
 * by text of the same length, so this works on protobuf as on JSON.
 * @param fixed Replacements of plain words, which come before the usual ones.
 */
export function copier(
  app: number,
  namespace: string,
  fixed: ReadonlyMap<string, string> = new Map(),
): (original: Buffer) => Buffer {
  const replacements = new Map([
    [ORIGINAL.name, appName(app)],
    [ORIGINAL.namespace, namespace],
    [ORIGINAL.clusterIP, `10.96.${100 + (Math.floor(app / 150) % 150)}.${100 + (app % 150)}`],
    ['10.128.0.', `10.${100 + (Math.floor(app / 10) % 150)}.${app % 10}.`],
  ]);
  const replace = (found: string, node: string | undefined): string => {
    const given = fixed.get(found);
    if (given) return given;
    if (node) return nodeName(Number(node) - 100 + app * NODE_STRIDE);
    const replacement = replacements.get(found) ?? uidFrom(`${app} ${found}`);
    replacements.set(found, replacement);
    return replacement;
  };
  const varying = new RegExp([...fixed.keys(), VARYING.source].join('|'), 'g');
  return (original) => Buffer.from(original.toString('latin1').replace(varying, replace), 'latin1');
}

function uidFrom(seed: string): string {
  return createHash('md5')
    .update(seed)
    .digest('hex')
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}
