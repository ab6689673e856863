import { CronJobs, isRecord, type Api, type CronJob } from '@kcm/core';
import type { Timetable } from './timetable.js';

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
  #last?: { readonly text: string; readonly timetable: Timetable };
  #editedAt = -Infinity;

  /** The time of the edit, if the new schedule has a time between the last run and it. */
  async passedOverUntil(sighting: Sighting, api: Api): Promise<number | undefined> {
    const { cronJob, timetable, since, now } = sighting;
    const text = `${cronJob.spec?.timeZone ?? ''} ${cronJob.spec?.schedule ?? ''}`;
    const stored = Date.parse(cronJob.metadata.annotations?.[EDITED_AT] ?? '');
    if (stored <= now) this.#editedAt = Math.max(this.#editedAt, stored);

    const [due] =
      this.#last?.text === text ? [] : timetable.between(Math.max(since, this.#editedAt), now, 1);
    // A time that both schedules have is still owed.
    if (due !== undefined && !this.#last?.timetable.includes(due)) {
      const editedAt = this.#last ? now : await unseenEditOf(sighting, api);
      this.#editedAt = Math.max(this.#editedAt, Math.min(now, editedAt ?? -Infinity));
    }
    this.#last = { text, timetable };
    return timetable.between(since, this.#editedAt, 1).length > 0 ? this.#editedAt : undefined;
  }
}

/**
 * Dates an edit from before this term by `managedFields`. Their times also move with a manager's other
 * changes, so an edit must be evident too: the last run does not fit the schedule, or whoever owns
 * the schedule did not write the template.
 */
async function unseenEditOf(
  { cronJob, timetable, since }: Sighting,
  api: Api,
): Promise<number | undefined> {
  if (cronJob.metadata.generation === 1) return undefined;
  const live = await api.get(FieldOwners, cronJob.metadata);
  const { managedFields = [] } = (live?.metadata ?? {}) as { managedFields?: FieldOwner[] };
  const isMisfit = cronJob.status?.lastScheduleTime !== undefined && !timetable.includes(since);
  const times = managedFields.flatMap(({ time, fieldsV1 }) => {
    const spec = fieldsV1?.['f:spec'];
    if (!time || !isRecord(spec) || !('f:schedule' in spec || 'f:timeZone' in spec)) return [];
    return isMisfit || !('f:jobTemplate' in spec) ? [Date.parse(time)] : [];
  });
  return times.length > 0 ? Math.max(...times) : undefined;
}
