import { Session } from 'node:inspector/promises';
import { pause, systemClock } from '@kcm/core';
import { failure, NOT_FOUND, text, type Answer } from '@kcm/core/program';

const DEFAULT_SECONDS = 30;
const MOST_SECONDS = 3600;

const INDEX = `profile?seconds=N  where CPU time goes, as a .cpuprofile
heap?seconds=N     where memory was allocated in that time and is still held, as a .heapprofile
Chrome's developer tools and speedscope open both.
`;

/**
 * V8's sampling profilers. There is no heap snapshot: it would hold tokens, and stop the thread for
 * long enough to lose the Lease.
 */
export class Profiler {
  #isBusy = false;

  /** @param signal Ends the profile early. */
  async answer(page: string, query: URLSearchParams, signal: AbortSignal): Promise<Answer> {
    if (page === '') return text(INDEX);
    if (page !== 'profile' && page !== 'heap') return NOT_FOUND;
    const seconds = Number(query.get('seconds') ?? DEFAULT_SECONDS);
    if (!(seconds > 0 && seconds <= MOST_SECONDS)) {
      return failure(400, `seconds must be above 0 and at most ${MOST_SECONDS}`);
    }
    if (this.#isBusy) return failure(409, 'another profile is being taken');
    this.#isBusy = true;
    const session = new Session();
    try {
      session.connect();
      const take = page === 'heap' ? heapProfile : cpuProfile;
      const profile = await take(session, () => pause(systemClock, seconds * 1000, signal));
      return { code: 200, contentType: 'application/json', body: JSON.stringify(profile) };
    } finally {
      session.disconnect();
      this.#isBusy = false;
    }
  }
}

async function cpuProfile(session: Session, wait: () => Promise<void>): Promise<object> {
  await session.post('Profiler.enable');
  await session.post('Profiler.start');
  await wait();
  return (await session.post('Profiler.stop')).profile;
}

async function heapProfile(session: Session, wait: () => Promise<void>): Promise<object> {
  await session.post('HeapProfiler.startSampling');
  await wait();
  return (await session.post('HeapProfiler.stopSampling')).profile;
}
