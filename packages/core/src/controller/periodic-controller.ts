import { defineCustomController, type Controller, type ControllerIdentity } from './controller.js';
import type { Options, ValuesOf } from './options.js';
import type { Pass } from './queue.js';
import type { Term, Watches } from './term.js';

/** What `definePeriodicController` takes. */
export interface PeriodicControllerSpec<
  W extends Watches,
  O extends Options,
> extends ControllerIdentity<O> {
  readonly watches?: W;
  /** The `name` label of its work-queue metrics. Default: `name`. */
  readonly queueName?: string;
  /** From the end of one run to the start of the next. */
  readonly periodMs: number | ((options: ValuesOf<O>) => number);
  /** If it throws, it runs again with back-off. */
  readonly run: (context: Pass & Term<W, O>) => Promise<void> | void;
}

/** A controller that runs at the start of each term and then once a period, whatever changes. */
// eslint-disable-next-line @typescript-eslint/no-empty-object-type -- no watches or options by default
export function definePeriodicController<W extends Watches = {}, O extends Options = {}>(
  spec: PeriodicControllerSpec<W, O>,
): Controller<O> {
  const { name, queueName = name, periodMs } = spec;
  return defineCustomController<W, O>({
    ...spec,
    start(term) {
      const requeueAfterMs = typeof periodMs === 'number' ? periodMs : periodMs(term.options);
      const queue = term.queue({
        name: queueName,
        async reconcile(_key, pass) {
          await spec.run({ ...term, ...pass });
          return { requeueAfterMs };
        },
      });
      queue.add(name);
    },
  });
}
