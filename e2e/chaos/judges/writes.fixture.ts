import { Promises } from '../promises.js';

/** An object whose uid is its name. `owner` is a uid, or `Kind/uid`. */
export const object = (kind, name, owner?, { metadata, ...rest } = {}) => {
  const [uid, ownerKind] = (owner ?? '').split('/').reverse();
  const ownerReferences = owner ? [{ uid, kind: ownerKind }] : [];
  return { kind, metadata: { name, uid: name, ownerReferences, ...metadata }, ...rest };
};

/**
 * Each step is an object, the name of one to remove, a time in seconds, `{ byGo: step }` or a list
 * of steps. Users delete whatever is called `lost`.
 */
export function play(steps) {
  const promises = new Promises(new Set(['lost']));
  let atMs = 0;
  const take = (step, isForeign = false) => {
    if (Array.isArray(step)) return step.flatMap((one) => take(one, isForeign));
    if (step.byGo) return take(step.byGo, true);
    if (typeof step === 'number') atMs = step * 1000;
    if (typeof step === 'number') return [];
    const after = typeof step === 'string' ? undefined : step;
    const before = promises.world.get(after?.metadata.uid ?? step);
    return promises.judge({ before, after, object: after ?? before, atMs, isForeign });
  };
  return { broken: take(steps).map(({ promise }) => promise), world: promises.world };
}
