import { existsSync, linkSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Machine } from '../machine/machine.js';

const INFO_LINE = /^\d{4}-\S+Z INFO /;
const GOS_LINE = /^[IWE]\d{4} /;

const filesIn = (folder: string): string[] =>
  existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];

/** Links the logs of the manager's containers elsewhere, since kubelet deletes them with the pod. */
export function keepManagerLogs({ directory }: Machine): string[] {
  const kept = join(directory, 'var/log/manager');
  mkdirSync(kept, { recursive: true });
  const files = filesIn(join(directory, 'var/log/pods'))
    .filter((pod) => pod.includes('/kube-system_kube-controller-manager-'))
    .flatMap(filesIn)
    .flatMap(filesIn);
  for (const file of files) {
    const link = join(kept, `${statSync(file).ino}.log`);
    if (!existsSync(link)) linkSync(file, link);
  }
  return filesIn(kept);
}

/** All that our containers on the machine have printed so far, oldest first. */
export function managerLog(machine: Machine): string[] {
  return keepManagerLogs(machine)
    .map((file) => readFileSync(file, 'utf8'))
    .sort()
    .map((text) => text.replaceAll(/^\S+ std\w+ [FP] /gm, ''))
    .filter((text) => !GOS_LINE.test(text))
    .flatMap((text) => text.split('\n').filter(Boolean));
}

/** Warnings, errors, and whatever is no log line at all, such as a crash. */
export function complaintsIn(log: readonly string[]): string[] {
  return log.filter((line) => !INFO_LINE.test(line));
}
