import { covers, type Shape } from './shape.js';
import { isRecord } from './values.js';

type Restriction = (value: unknown) => unknown;

const unchanged: Restriction = (value) => value;

/**
 * Makes the function that turns a value of the shape `held` into what the narrower `wanted` would
 * have kept of it. It edits nothing, and shares every part that the two shapes keep alike.
 *
 * @param leaf Applied to each part that `wanted` keeps whole.
 */
export function restriction(held: Shape, wanted: Shape, leaf = unchanged): Restriction {
  if (leaf === unchanged && covers(wanted, { ...held, isIncidental: wanted.isIncidental })) {
    return unchanged;
  }
  const { where } = wanted;
  const ofItem = wanted.fields ? ofFields(held, wanted.fields, leaf) : leaf;
  if (!where && !wanted.fields) return ofItem;
  const isSelected = (item: unknown): boolean =>
    isRecord(item) && !!where?.values.includes(item[where.field] as string);
  return (value) =>
    Array.isArray(value) ? (where ? value.filter(isSelected) : value).map(ofItem) : ofItem(value);
}

function ofFields(held: Shape, wanted: ReadonlyMap<string, Shape>, leaf: Restriction): Restriction {
  const fields = [...wanted].map(([name, inner]) => ({
    name,
    restrict: remembering(restriction(held.fields?.get(name) ?? {}, inner, leaf)),
    isWanted: !inner.isIncidental,
    // A label may be named `constructor`.
    isInherited: name in {},
  }));
  return (value) => {
    if (!isRecord(value)) return value;
    const kept: Record<string, unknown> = {};
    let hasWanted = false;
    for (const { name, restrict, isWanted, isInherited } of fields) {
      const field = value[name];
      if (field == null || (isInherited && !Object.hasOwn(value, name))) continue;
      kept[name] = restrict === unchanged ? field : restrict(field);
      hasWanted ||= isWanted;
    }
    return hasWanted ? kept : {};
  };
}

/** Versions and siblings share their parts, so the last part is often asked for again, and its copy is then shared too. */
function remembering(restrict: Restriction): Restriction {
  if (restrict === unchanged) return restrict;
  let last: unknown;
  let copy: unknown;
  return (value) => {
    if (value !== last) copy = restrict(value);
    last = value;
    return copy;
  };
}
