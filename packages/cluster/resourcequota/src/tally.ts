import { keyOf, messageOf, type KubeObject, type ObjectName, type View } from '@kcm/core';
import { Amounts, ONE } from './amounts.js';
import type { Evaluator, Scope } from './evaluators/evaluator.js';
import { countNameOf, evaluatorOf } from './evaluators/registry.js';

const NOTHING = new Amounts();

/** What one quota counts of one kind. */
export interface Limits {
  readonly names: readonly string[];
  readonly scopes: readonly Scope[];
}

/** What the cached objects of one kind use of one quota. A change costs work for that object alone. */
export class Tally {
  readonly total = new Amounts();
  /** What objects have given back, and the quota's status has not yet been credited with. */
  readonly released = new Amounts();
  /** By uid, why an object's charge cannot be worked out. The total is then only a lower bound. */
  readonly problems = new Map<string, string>();
  /** By uid, the objects whose charge is due to fall by itself. */
  readonly expiries = new Map<string, { readonly object: ObjectName; readonly at: number }>();
  readonly #charges = new Map<string, Amounts>();
  readonly #names: ReadonlySet<string>;
  readonly #evaluator?: Evaluator;
  /** Siblings cost the same, and then share one value. */
  #last = NOTHING;

  constructor(
    readonly view: View,
    readonly limits: Limits,
  ) {
    this.#names = new Set(limits.names);
    this.#evaluator = evaluatorOf(view);
  }

  /** Takes in an object's present version, which it may have seen before. Returns whether that is news. */
  set(object: KubeObject, now: number): boolean {
    const { uid, namespace, name } = object.metadata;
    try {
      const charge = this.#chargeOf(object, now);
      const at = this.#evaluator?.expiryOf?.(object) ?? now;
      const isNewExpiry = at > now && at !== this.expiries.get(uid)?.at;
      if (at > now) this.expiries.set(uid, { object: { namespace, name }, at });
      else this.expiries.delete(uid);
      return this.#replace(uid, charge) || isNewExpiry;
    } catch (error) {
      const what = `${this.view.kind} ${keyOf(object.metadata)}`;
      this.problems.set(uid, `cannot work out the charge of ${what}: ${messageOf(error)}`);
      this.expiries.delete(uid);
      return true;
    }
  }

  delete(uid: string): boolean {
    this.expiries.delete(uid);
    return this.#replace(uid, NOTHING);
  }

  /** What a version of an object uses beyond what is counted for it. */
  uncounted(object: KubeObject, now: number): Amounts {
    const counted = this.#charges.get(object.metadata.uid) ?? NOTHING;
    return this.#chargeOf(object, now).excessOver(counted);
  }

  /** Whether some of an object's charge is uncounted. One that cannot be worked out adds nothing, as in `set`. */
  lacks(object: KubeObject, now: number): boolean {
    try {
      return this.uncounted(object, now).size > 0;
    } catch {
      return false;
    }
  }

  #chargeOf(object: KubeObject, now: number): Amounts {
    const evaluator = this.#evaluator;
    if (!this.limits.scopes.every((scope) => evaluator?.isInScope?.(object, scope))) return NOTHING;
    const charge = evaluator?.chargeOf(object, now) ?? new Amounts();
    charge.set(countNameOf(this.view), ONE);
    for (const name of charge.keys()) if (!this.#names.has(name)) charge.delete(name);
    return charge.equals(this.#last) ? this.#last : (this.#last = charge);
  }

  #replace(uid: string, charge: Amounts): boolean {
    const wasUnknown = this.problems.delete(uid);
    const before = this.#charges.get(uid) ?? NOTHING;
    if (charge.equals(before)) return wasUnknown;
    if (charge.size > 0) this.#charges.set(uid, charge);
    else this.#charges.delete(uid);
    this.total.subtractAll(before).addAll(charge);
    this.released.addAll(before.excessOver(charge));
    return true;
  }
}
