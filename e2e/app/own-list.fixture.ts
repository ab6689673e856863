// The program with a list of its own, so that tests do not depend on which controllers exist. After
// the twelve it has an idle stand-in for each of Go's others, less those in the first argument.
import { defineCustomController } from '@kcm/core';
import { BESIDE_GO, controllers, main } from '@kcm/kube-controller-manager';
import { goControllers } from '@kcm/kube-controller-manager/reference';

const [lacking, ...argv] = process.argv.slice(2);
const standIns = goControllers
  .filter(({ name }) => !BESIDE_GO.includes(name) && !lacking.split(',').includes(name))
  .map(({ name, runsByDefault }) =>
    defineCustomController({
      name,
      isOffByDefault: !runsByDefault,
      usesManagerCredentials: true,
      start: () => console.error(`${name} runs`),
    }),
  );
const twelve = controllers.filter(({ name }) => BESIDE_GO.includes(name));
process.exit(await main(argv, [...twelve, ...standIns]));
