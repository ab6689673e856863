import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, expect, it } from '@jest/globals';
import { findBinaries } from '@kcm/envtest';
import { controllers } from '@kcm/kube-controller-manager';
import {
  cloudControllers,
  declaredGates,
  flagGroups,
  goControllers,
  goGates,
  ignoredFlags,
  refusedFlags,
} from '@kcm/kube-controller-manager/reference';
import { PROGRAM } from '../harness/manager-process.js';
import { execute, runProgram } from './program.fixture.js';

const honoured = flagGroups(controllers).flatMap(({ flags }) => flags);
const known = [
  // Controllers may share a flag.
  ...new Map(honoured.map((flag) => [`${flag.flag} ${flag.kind === 'boolean'}`, flag])).values(),
  ...ignoredFlags(controllers).flatMap(({ flags }) => flags),
  ...refusedFlags(controllers),
];
let go;
let goHelp;
let goFlags;

beforeAll(async () => {
  go = (await findBinaries()).controllerManager;
  goHelp = (await execute(go, ['--help'])).stdout;
  const rows = goHelp.matchAll(
    /^ {2}(?:-\w,| {3}) --([\w-]+)( \S+)?.*?(?:\(default "?([^"()]*)"?\))?$/gm,
  );
  goFlags = [...rows].map(([, name, type, fallback]) => ({
    name,
    isSwitch: !type || name === 'version',
    fallback,
  }));
  expect(goFlags.length).toBeGreaterThan(130);
});

it("knows each of Go's flags in exactly one way, and which of them take a value", () => {
  const ours = goFlags.map(({ name }) => [
    name,
    known.filter(({ flag }) => flag === name).map(({ kind }) => kind === 'boolean'),
  ]);
  expect(ours).toEqual(goFlags.map(({ name, isSwitch }) => [name, [isSwitch]]));
});

it("honours each flag that Go's help files under a controller, but for FlexVolume's and the cloud's", () => {
  const ofControllers = goHelp
    .split(/^(?=\w.* flags:$)/m)
    .filter((section) => /^(?!Service-lb).*-controller flags:/.test(section))
    .flatMap((section) => [...section.matchAll(/^ {6}--([\w-]+)/gm)].map(([, name]) => name));
  expect(ofControllers.length).toBeGreaterThan(60);
  expect(ofControllers.filter((name) => !honoured.some(({ flag }) => flag === name))).toEqual([
    'flex-volume-plugin-dir',
  ]);
});

it("has Go's default for each flag that it honours", () => {
  const differing = honoured.filter((flag) => {
    const fallback = goFlags
      .find(({ name }) => name === flag.flag)
      ?.fallback?.replace(/^\[(.*)\]$/, '$1');
    return (
      fallback !== undefined && flag.format(flag.parse(fallback)) !== flag.format(flag.default)
    );
  });
  expect(differing.map(({ flag }) => flag)).toEqual([]);
});

it("has Go's default for each gate, but leaves tolerances to the apiserver's gate", () => {
  const differing = declaredGates(controllers).filter((gate) =>
    new RegExp(`kube:${gate.flag}=.*default=${!gate.default}`).test(goHelp),
  );
  expect(differing.map(({ flag }) => flag)).toEqual(['HPAConfigurableTolerance']);
});

it("knows each of Go's controllers, and only old names that Go knows", async () => {
  const all = [...goControllers, ...cloudControllers];
  expect(all.map(({ name }) => name).sort()).toEqual(
    /All controllers: (.*)/.exec(goHelp)[1].split(', '),
  );
  const names = [...all.flatMap(({ aliases }) => aliases), 'nonsense'];
  const { stderr } = await execute(go, [`--controllers=${names.join()}`, '--secure-port=0']);
  expect([...stderr.matchAll(/([\w-]+)\\?" is not in the list/g)].map(([, name]) => name)).toEqual([
    'nonsense',
  ]);
});

it("gives each controller Go's old names, and leaves out of '*' those that Go does", () => {
  const off = /Disabled-by-default controllers: (.*) \(/.exec(goHelp)[1].split(', ');
  for (const { name, aliases, isOffByDefault = false } of controllers) {
    expect({ name, aliases: aliases.filter((one) => one !== name), isOffByDefault }).toEqual({
      name,
      aliases: goControllers.find((one) => one.name === name)?.aliases,
      isOffByDefault: off.includes(name),
    });
  }
});

it("knows the stage of each of Go's gates", () => {
  const stages = [...goHelp.matchAll(/kube:(?!AllAlpha|AllBeta)(\w+)=true\|false \((ALPHA|BETA)/g)];
  expect(Object.fromEntries(goGates)).toEqual(
    Object.fromEntries(
      stages.map(([, name, stage]) => [name, stage === 'ALPHA' ? 'AllAlpha' : 'AllBeta']),
    ),
  );
});

it('prints grouped help and a version', async () => {
  const { status, stdout } = await runProgram('-h');
  expect(status).toBe(0);
  expect(stdout).toMatch(/^Leader election flags:\n {2}--leader-elect \(default true\)\n/m);
  expect(stdout).toMatch(/^deployment-controller flags:\n {2}--concurrent-deployment-syncs/m);
  expect((await runProgram('explain', '--help')).stdout).toContain('-n, --namespace');
  expect((await runProgram('--version')).stdout).toMatch(
    /^kube-controller-manager-ts v\d.*v1\.34\n$/,
  );
});

it.each([
  [['--kubeconfg=x'], 'did you mean --kubeconfig?'],
  [['--controllers=a\nb'], 'unknown controller'],
  [['--kubeconfig=/no/such/file'], 'cannot read kubeconfig /no/such/file: no such file'],
  [['--kubeconfig=/no/such/file', '--dry-run', '--once'], 'no such file'],
  [[], 'no cluster to talk to'],
  [
    ['--master=127.0.0.1:1', '--leader-elect-renew-deadline=1h'],
    'the lease duration must be longer',
  ],
])('answers %j with one line and no stack trace', async (args, message) => {
  const { status, stdout, stderr } = await runProgram('--secure-port=0', ...args);
  expect(stderr).toMatch(/^kube-controller-manager: .*\n$/);
  expect(stderr).toContain(message);
  expect([status, stdout]).toEqual([1, '']);
});

it('says what to do if it has not been built', async () => {
  const directory = mkdtempSync(join(tmpdir(), 'kcm-unbuilt-'));
  try {
    cpSync(PROGRAM, join(directory, 'bin', 'program.mjs'));
    const { status, stderr } = await execute(process.execPath, [
      join(directory, 'bin', 'program.mjs'),
    ]);
    expect([status, stderr]).toEqual([1, expect.stringContaining('npm run build')]);
  } finally {
    rmSync(directory, { recursive: true });
  }
});
