import TinyQueue from 'tinyqueue';

/** Taken before `globals.ts` replaces it. */
const realSetImmediate = setImmediate;
/** Node empties its queues of promises and ticks after each immediate, also within one turn. */
const TASKS_PER_TURN = 256;
/** More tasks than this at one instant are a loop that never waits. */
const MOST_TASKS_AT_ONCE = 50_000;

/** One program. Whatever a task schedules belongs to the same process, unless it names another. */
export interface Process {
  readonly name: string;
  /** How far its wall clock is ahead. */
  readonly skewMs?: number;
  /** Its tasks wait until then. */
  frozenUntilMs?: number;
  /** Its tasks never run. */
  isKilled?: boolean;
}

export interface Task {
  dueAtMs: number;
  order: number;
  readonly process: Process;
  /** Absent once it is cancelled. */
  run?: () => void;
}

/** The event loop of all simulated processes. Time stands still while a task runs, and then jumps to the next. */
export class Scheduler {
  nowMs = 0;
  /** Whose task is running. Its promises and ticks run before any other task, so they are its own too. */
  current: Process = { name: 'simulation' };
  readonly #tasks = new TinyQueue<Task>([], (a, b) => a.dueAtMs - b.dueAtMs || a.order - b.order);
  #scheduled = 0;
  #ranAtOnce = 0;
  #isOver = false;

  at(dueAtMs: number, run: () => void, process = this.current): Task {
    const task = { dueAtMs: Math.max(dueAtMs, this.nowMs), order: this.#scheduled++, process, run };
    this.#tasks.push(task);
    return task;
  }

  after(delayMs: number, run: () => void, process = this.current): Task {
    return this.at(this.nowMs + delayMs, run, process);
  }

  /** Runs tasks until `main` settles or a task throws. Those that are left never run. */
  run<T>(main: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const step = () => {
        try {
          if (!this.#isOver) this.#runNext();
        } catch (error) {
          this.#isOver = true;
          reject(error);
        }
      };
      const turn = () => {
        if (this.#isOver) return;
        for (let count = 0; count < TASKS_PER_TURN; count++) realSetImmediate(step);
        realSetImmediate(turn);
      };
      this.after(0, () => {
        main()
          .finally(() => (this.#isOver = true))
          .then(resolve, reject);
      });
      turn();
    });
  }

  #runNext(): void {
    for (let task = this.#tasks.pop(); task; task = this.#tasks.pop()) {
      const { dueAtMs, process, run } = task;
      if (!run || process.isKilled) continue;
      if (dueAtMs < (process.frozenUntilMs ?? 0)) {
        // Before whatever else falls due at the thaw, so that a stream keeps its order.
        task.dueAtMs = process.frozenUntilMs!;
        task.order = this.#scheduled++ - Number.MAX_SAFE_INTEGER;
        this.#tasks.push(task);
        continue;
      }
      this.#ranAtOnce = dueAtMs > this.nowMs ? 0 : this.#ranAtOnce + 1;
      if (this.#ranAtOnce > MOST_TASKS_AT_ONCE) throw new Error(`${process.name} never waits`);
      this.nowMs = dueAtMs;
      this.current = process;
      return run();
    }
    throw new Error('every process waits, and no timer is set');
  }
}
