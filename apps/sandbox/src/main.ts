import { main as runManager } from '@kcm/kube-controller-manager';
import { modeOf } from './mode.js';
import { runSandbox } from './sandbox.js';

const argv = process.argv.slice(2);

switch (modeOf(argv)) {
  case 'sandbox':
    process.exitCode = await runSandbox();
    break;
  case 'manager':
    // npm runs us in the repository's root, but a relative path means where the user stands.
    process.chdir(process.env.INIT_CWD ?? '.');
    process.exitCode = await runManager(argv);
    break;
  case 'unclear':
    console.error(
      'The sandbox takes no flags. To run the manager against a cluster, add --kubeconfig=FILE.',
    );
    process.exitCode = 1;
}
