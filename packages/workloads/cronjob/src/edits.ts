import { CronJobs, isRecord, timestamp, type Api, type CronJob, type Labels } from '@kcm/core';
import { parseSchedule } from './schedule.js';
import { Timetable } from './timetable.js';
import type { Zones } from './zones.js';

/** The schedule that was last followed, by which the next leader knows an edit that nobody saw. */
export const FOLLOWED = 'kcm-ts/followed-schedule';
/** Written only when an edit has passed over a time, so that the next leader passes over it too. */
export const EDITED_AT = 'kcm-ts/schedule-edited-at';

const FieldOwners = CronJobs.select('metadata.managedFields' as 'metadata.name');

interface FieldOwner {
  readonly time?: string;
  readonly fieldsV1?: Readonly<Record<string, unknown>>;
}

export interface Sighting {
  readonly cronJob: CronJob;
  readonly timetable: Timetable;
  /** The last run, or else the creation. */
  readonly since: number;
  readonly now: number;
}

/** When one CronJob's schedule or time zone was last changed. A time from before that was never due. */
export class ScheduleEdits {
  /** The schedule that the last reconcile followed. */
  #followed?: string;
  #editedAt = -Infinity;
  #hasPassedOver = false;

  /** What the next leader needs to know. */
  get annotations(): Labels {
    return {
      ...(this.#followed !== undefined && { [FOLLOWED]: this.#followed }),
      ...(this.#hasPassedOver && { [EDITED_AT]: timestamp(this.#editedAt) }),
    };
  }

  /** Whether those must be stored now. Otherwise they wait for a change of status, so a takeover writes nothing. */
  isNewsTo({ metadata: { annotations = {} } }: CronJob): boolean {
    return Object.entries(this.annotations).some(
      ([key, value]) => annotations[key] !== value && (key === EDITED_AT || key in annotations),
    );
  }

  /** The time of the edit, if the new schedule has a time between the last run and it. */
  async passedOverUntil(sighting: Sighting, zones: Zones, api: Api): Promise<number | undefined> {
    const { cronJob, timetable, since, now } = sighting;
    const { annotations } = cronJob.metadata;
    const stored = Date.parse(annotations?.[EDITED_AT] ?? '');
    if (stored <= now) this.#editedAt = Math.max(this.#editedAt, stored);

    const [before, text] = [this.#followed ?? annotations?.[FOLLOWED], textOf(cronJob)];
    const [due] = before === text ? [] : timetable.between(Math.max(since, this.#editedAt), now, 1);
    // A time that both schedules have is still owed.
    if (due !== undefined && !timetableOf(before, zones, since)?.includes(due)) {
      const editedAt = this.#followed ? now : await unseenEditOf(sighting, api);
      this.#editedAt = Math.max(this.#editedAt, Math.min(now, editedAt ?? -Infinity));
    }
    this.#followed = text;
    this.#hasPassedOver = timetable.between(since, this.#editedAt, 1).length > 0;
    return this.#hasPassedOver ? this.#editedAt : undefined;
  }
}

function textOf({ spec }: CronJob): string {
  const { schedule = '', timeZone } = spec ?? {};
  return timeZone && !schedule.includes('TZ=') ? `TZ=${timeZone} ${schedule}` : schedule;
}

/** Anyone can write the annotation, so it may be no schedule at all. */
function timetableOf(text: string | undefined, zones: Zones, since: number): Timetable | undefined {
  try {
    const schedule = parseSchedule(text ?? '');
    return new Timetable(schedule, zones.get(schedule.zone), since);
  } catch {
    return undefined;
  }
}

/**
 * Dates an edit from before this term by `managedFields`. Their times also move with a manager's other
 * changes, so an edit must be evident too: another schedule was followed, the last run does not fit
 * this one, or whoever owns the schedule did not write the template.
 */
async function unseenEditOf(
  { cronJob: { metadata, status }, timetable, since }: Sighting,
  api: Api,
): Promise<number | undefined> {
  if (metadata.generation === 1) return undefined;
  const live = await api.get(FieldOwners, metadata);
  const { managedFields = [] } = (live?.metadata ?? {}) as { managedFields?: FieldOwner[] };
  const isEvident =
    metadata.annotations?.[FOLLOWED] !== undefined ||
    (status?.lastScheduleTime !== undefined && !timetable.includes(since));
  const times = managedFields.flatMap(({ time, fieldsV1 }) => {
    const spec = fieldsV1?.['f:spec'];
    if (!time || !isRecord(spec) || !('f:schedule' in spec || 'f:timeZone' in spec)) return [];
    return isEvident || !('f:jobTemplate' in spec) ? [Date.parse(time)] : [];
  });
  return times.length > 0 ? Math.max(...times) : undefined;
}
