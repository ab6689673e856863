#!/usr/bin/env node
// kubectl runs this for `kubectl why`, since it is on the PATH under that name.
process.argv.splice(2, 0, 'why');
await import('./kube-controller-manager.js');
