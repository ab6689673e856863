// Loaded into the program with --import. It stands in for the kubelet's mount of the pod's token,
// which a test cannot make at its real path.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

const MOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

for (const [module, name] of [
  [fs, 'existsSync'],
  [fs.promises, 'readFile'],
  [fs.promises, 'stat'],
]) {
  const real = module[name];
  module[name] = (path, ...rest) =>
    real(typeof path === 'string' ? path.replace(MOUNT, process.env.TOKEN_MOUNT) : path, ...rest);
}
syncBuiltinESMExports();
