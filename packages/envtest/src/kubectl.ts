import { execFile } from 'node:child_process';
import type { Address } from './control-plane/control-plane.js';

const MOST_OUTPUT_BYTES = 256 * 2 ** 20;

/** Runs kubectl as the admin, with a home of its own, so that it never reads or writes ~/.kube. */
export function kubectl(
  { binaries, directory, kubeconfigs }: Address,
  args: readonly string[],
  signal: AbortSignal,
): Promise<string> {
  const env = { PATH: process.env.PATH, HOME: directory, KUBECONFIG: kubeconfigs.admin };
  return new Promise((resolve, reject) => {
    const options = { env, signal, maxBuffer: MOST_OUTPUT_BYTES };
    execFile(binaries.kubectl, args, options, (cause, stdout, stderr) => {
      if (!cause) resolve(stdout);
      else {
        const said = stderr.trim() || stdout.trim() || cause.message;
        reject(new Error(`kubectl ${args.join(' ')}: ${said}`, { cause }));
      }
    }).stdin?.end();
  });
}
