/** How far a zone's clocks are ahead of UTC at an instant, in milliseconds. */
export type Zone = (at: number) => number;

const MOST_ZONES = 1000;

/** The zone of this process. */
export const localZone: Zone = (at) => -new Date(at).getTimezoneOffset() * 60_000;

/** Time zones by name. Each is loaded once, since that is slow. */
export class Zones {
  readonly #loaded = new Map<string, Zone>();

  /** Throws a `RangeError` for a name that Node's database lacks. */
  get(name: string | undefined): Zone {
    if (name === undefined || name === 'Local') return localZone;
    // Loading any zone costs some megabytes, which the commonest need not.
    if (name === 'UTC' || name === 'Etc/UTC') return () => 0;
    if (this.#loaded.size > MOST_ZONES) this.#loaded.clear();
    const zone = this.#loaded.get(name) ?? load(name);
    this.#loaded.set(name, zone);
    return zone;
  }
}

function load(name: string): Zone {
  // An apiserver that reads its host's database also accepts the copies in these folders.
  const timeZone = name.replace(/^(posix|right)\//, '');
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  return (at) => {
    const [, sign, hours = 0, minutes = 0] = /GMT(\D)(\d\d):(\d\d)/.exec(format.format(at)) ?? [];
    return (sign === '+' || !sign ? 1 : -1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  };
}

/** RFC 3339 with the zone's offset, such as `2030-01-02T09:00:00+01:00`. */
export function formatIn(zone: Zone, at: number): string {
  const offsetMs = zone(at);
  const clock = new Date(at + offsetMs).toISOString().slice(0, 19);
  const distance = new Date(Math.abs(offsetMs)).toISOString().slice(11, 16);
  return clock + (offsetMs === 0 ? 'Z' : `${offsetMs > 0 ? '+' : '-'}${distance}`);
}
