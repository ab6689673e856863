// Nx loads a generator with `require` and without the export condition that leads to our sources, so
// the files are planned by a child process that has it.
const { execFileSync, spawnSync } = process.getBuiltinModule('node:child_process');

const FROM_SOURCE = ['--conditions=@kcm/source', '--import=tsx'];

module.exports = function controller(tree, { path = '', goName = '', skipInstall }) {
  const script = [...FROM_SOURCE, `${__dirname}/print-files.ts`, tree.root, path, goName];
  const { status, stdout, stderr } = spawnSync(process.execPath, script, {
    cwd: __dirname,
    encoding: 'utf8',
  });
  if (status !== 0) throw new Error(stderr.trim());
  for (const [file, text] of JSON.parse(stdout)) tree.write(file, text);
  return () => {
    if (skipInstall) return;
    const options = { cwd: tree.root, stdio: 'inherit' };
    execFileSync('npm', ['install', '--ignore-scripts', '--no-audit', '--no-fund'], options);
    execFileSync('npm', ['run', 'generate'], options);
  };
};
