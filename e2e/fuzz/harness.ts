import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { build } from 'esbuild';
import type { Job, Message } from './cases.js';

/** Time is the CPU's, so that a busy machine does not pass for a hang. */
const LIMITS = { cpuMs: 5000, wallMs: 120_000, heapMiB: 256, residentMiB: 768 };
const WATCH_EVERY_MS = 50;

export type Verdict =
  | { readonly passed: number }
  | { readonly failedCase: number; readonly problem: string; readonly input?: string };

/** The code of a worker that fuzzes the `TARGETS` of a module. */
export async function workerFor(module: URL): Promise<string> {
  const { outputFiles } = await build({
    stdin: {
      contents: `import { TARGETS } from ${JSON.stringify(fileURLToPath(module))};
        import { runCases } from './cases.js';
        void runCases(TARGETS);`,
      resolveDir: fileURLToPath(new URL('.', import.meta.url)),
    },
    bundle: true,
    write: false,
    platform: 'node',
    conditions: ['@kcm/source'],
    logLevel: 'error',
  });
  return outputFiles[0].text;
}

/** Runs cases until one fails, hangs or takes too much memory. Run one at a time: the whole process is measured. */
export async function fuzz(
  code: string,
  job: Omit<Job, 'progress'>,
  limits: Partial<typeof LIMITS> = {},
): Promise<Verdict> {
  const { cpuMs, wallMs, heapMiB, residentMiB } = { ...LIMITS, ...limits };
  const progress = new Int32Array(new SharedArrayBuffer(4));
  const residentAtStart = process.memoryUsage.rss();
  const worker = new Worker(code, {
    eval: true,
    execArgv: [],
    workerData: { ...job, progress },
    resourceLimits: { maxOldGenerationSizeMb: heapMiB, stackSizeMb: 1 },
  });
  let watchdog: NodeJS.Timeout | undefined;
  try {
    return await new Promise<Verdict>((resolve) => {
      let input: string | undefined;
      const fail = (problem: string): void =>
        resolve({ failedCase: Atomics.load(progress, 0) - 1, problem, input });
      worker.on('message', (message: Message) => {
        if ('passed' in message) return resolve(message);
        input = message.input;
        if (message.problem) fail(message.problem);
      });
      worker.on('error', (error) => fail(`It crashed: ${error.message}`));
      worker.on('exit', () => fail('It ended without an answer.'));

      const now = () => ({
        running: Atomics.load(progress, 0),
        cpu: process.cpuUsage(),
        at: performance.now(),
      });
      let since = now();
      watchdog = setInterval(() => {
        if (Atomics.load(progress, 0) !== since.running) since = now();
        const { user, system } = process.cpuUsage(since.cpu);
        if (since.running > 0 && (user + system) / 1000 > cpuMs) {
          fail(`It hung: one case took over ${cpuMs} ms of CPU time.`);
        }
        if (performance.now() - since.at > wallMs) fail(`It hung for ${wallMs} ms.`);
        // Buffers lie outside the heap and its limit.
        if (process.memoryUsage.rss() - residentAtStart > residentMiB * 2 ** 20) {
          fail(`It took over ${residentMiB} MiB of memory.`);
        }
      }, WATCH_EVERY_MS);
    });
  } finally {
    clearInterval(watchdog);
    await worker.terminate();
  }
}
