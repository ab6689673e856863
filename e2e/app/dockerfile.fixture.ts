import { cpSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execute } from './program.fixture.js';

const REPOSITORY = fileURLToPath(new URL('../..', import.meta.url));
export const DEPLOY = join(REPOSITORY, 'apps/kube-controller-manager/deploy');
const ENV = '/usr/bin/env';

const linesOf = (name) =>
  readFileSync(join(DEPLOY, name), 'utf8')
    .split('\n')
    .filter((line) => /^[^#]/.test(line));

/**
 * Carries the Dockerfile out with a folder for each stage, and this machine's Node and `env` for the
 * base images' own. That needs no root. `npm run test:kubeadm` builds and runs a real image.
 */
export async function buildImage(directory) {
  const ignored = linesOf('Dockerfile.dockerignore').map((pattern) => pattern.replace('**/', ''));
  // npm tells its scripts which project they run in, and the build is another one.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^npm_(package|config_(local_prefix|workspace))/.test(name),
    ),
  );
  let stage;
  for (const line of linesOf('Dockerfile')) {
    const [, instruction, rest] = /^(\w+) (.*)/.exec(line);
    const inStage = (path) => join(stage.root, resolve(stage.WORKDIR, path));
    if (instruction === 'FROM') {
      stage = { root: join(directory, rest.split(' AS ')[1] ?? 'image'), WORKDIR: '/' };
      if (rest.startsWith('node:')) cpSync(ENV, inStage(ENV), { dereference: true });
    } else if (instruction === 'COPY') {
      const [, from, source, target] = /^(?:--from=(\S+) )?(\S+) (\S+)$/.exec(rest);
      const filter = (path) => from !== undefined || !ignored.includes(basename(path));
      cpSync(join(from ? join(directory, from) : REPOSITORY, source), inStage(target), {
        recursive: true,
        filter,
      });
    } else if (instruction === 'RUN') {
      const { status, stderr } = await execute('sh', ['-c', rest], {
        cwd: inStage('.'),
        env: { ...env, npm_config_prefer_offline: 'true' },
      });
      if (status !== 0) throw new Error(`${line}: ${stderr}`);
    } else if (['WORKDIR', 'USER', 'ENV', 'EXPOSE', 'ENTRYPOINT'].includes(instruction))
      stage[instruction] = rest;
    else throw new Error(`this test cannot carry out: ${line}`);
    mkdirSync(inStage('.'), { recursive: true });
  }
  const [command] = JSON.parse(stage.ENTRYPOINT);
  const launcher = readFileSync(join(stage.root, command), 'utf8');
  const [, nodeFlags] = /^#!\/usr\/bin\/env -S \/nodejs\/bin\/node(.*)\n/.exec(launcher);
  const [, script] = /^import\('(.*)'\);$/m.exec(launcher);
  return {
    root: stage.root,
    user: stage.USER,
    port: Number(stage.EXPOSE),
    command,
    mode: statSync(join(stage.root, command)).mode,
    nodeArguments: [...nodeFlags.split(' ').filter(Boolean), join(stage.root, script)],
  };
}
