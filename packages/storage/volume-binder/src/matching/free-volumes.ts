import { byPreference, fits, groupOf, type Offer, type Request } from './requirements.js';

/** The free volumes, in lists of one group and one set of access modes, each sorted by size. */
export class FreeVolumes {
  readonly #groups = new Map<string, Map<string, Offer[]>>();
  readonly #byName = new Map<string, Offer>();

  get(name: string): Offer | undefined {
    return this.#byName.get(name);
  }

  add(offer: Offer): void {
    const [key, modes] = [groupOf(offer), offer.accessModes.join()];
    const group = this.#groups.get(key) ?? new Map<string, Offer[]>();
    const list = group.get(modes) ?? [];
    list.splice(positionOf(offer, list), 0, offer);
    this.#groups.set(key, group.set(modes, list));
    this.#byName.set(offer.volume.metadata.name, offer);
  }

  delete(name: string): void {
    const offer = this.#byName.get(name);
    if (!offer) return;
    const [key, modes] = [groupOf(offer), offer.accessModes.join()];
    const group = this.#groups.get(key);
    const list = group?.get(modes) ?? [];
    list.splice(positionOf(offer, list), 1);
    if (list.length === 0) group?.delete(modes);
    if (group?.size === 0) this.#groups.delete(key);
    this.#byName.delete(name);
  }

  /** The best fit of those that `mayTake` allows. It looks only at volumes that are large enough. */
  best(request: Request, mayTake: (offer: Offer) => boolean): Offer | undefined {
    const firsts: Offer[] = [];
    for (const list of this.#groups.get(groupOf(request))?.values() ?? []) {
      if (!request.accessModes.every((mode) => list[0]?.accessModes.includes(mode))) continue;
      let at = firstWhere(list, ({ size }) => size.compare(request.size) >= 0);
      let offer = list[at];
      while (offer && !(fits(request, offer) && mayTake(offer))) offer = list[++at];
      if (offer) firsts.push(offer);
    }
    return firsts.sort(byPreference)[0];
  }
}

function positionOf(offer: Offer, list: readonly Offer[]): number {
  return firstWhere(list, (other) => byPreference(other, offer) >= 0);
}

/** A binary search, for a test that stays true from its first success on. */
function firstWhere<T>(list: readonly T[], test: (item: T) => boolean): number {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (test(list[middle] as T)) high = middle;
    else low = middle + 1;
  }
  return low;
}
