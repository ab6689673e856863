import { Events } from '../api/built-in.js';
import { messageOf } from '../telemetry/message-of.js';
import { ConfigError } from '../transport/errors.js';
import { option, type Options, type ValuesOf } from './options.js';
import { allow, type Permission } from './permissions.js';
import type { Term, Watches } from './term.js';

const WORKERS = { workers: option.integer('workers', 5, '', { min: 1 }) };

/** What both forms of controller declare. */
export interface ControllerIdentity<O extends Options> {
  /** Its name in `--controllers`, logs and health. */
  readonly name: string;
  /** Older names. */
  readonly aliases?: readonly string[];
  /** The account in kube-system that it acts as, with service account credentials. Default: `name`. */
  readonly serviceAccount?: string;
  /** Who its events are from, or false if it may write none. Default: `name`. */
  readonly eventSource?: string | false;
  readonly permissions?: readonly Permission[];
  readonly options?: O;
  /** How many keys are reconciled at once, in each queue that does not say. Default: 5. */
  readonly workers?: number;
  /** Multiplies the manager's rate limit for this controller. */
  readonly rateFactor?: { readonly qps: number; readonly burst: number };
  /** Whether it runs with these options, such as a feature gate. Default: always. */
  readonly enabled?: (options: ValuesOf<O>) => boolean;
  /** Leaves it out of `--controllers=*`, so that it runs only when named. Default: false. */
  readonly isOffByDefault?: boolean;
  /** Has it act as the manager's own user, even with service account credentials. Default: false. */
  readonly usesManagerCredentials?: boolean;
  /** Who `managedFields` say made its writes. Default: the manager's `fieldManager`. */
  readonly fieldManager?: string;
  /** Runs once before the manager connects. Throw if the options cannot work, and the manager stops with that reason. */
  readonly validate?: (options: ValuesOf<O>) => Promise<void> | void;
}

/** What `defineCustomController` takes. */
export interface CustomControllerSpec<
  W extends Watches,
  O extends Options,
> extends ControllerIdentity<O> {
  /** Caches that are kept warm even on a standby. */
  readonly watches?: W;
  /** Runs at the start of each term. State made here lasts for that term. If it throws, the manager stops. */
  readonly start: (term: Term<W, O>) => Promise<void> | void;
}

/** A controller as a value. It holds no state, and any number of managers can run it. */
export interface Controller<O extends Options = Options> {
  readonly name: string;
  readonly aliases: readonly string[];
  readonly serviceAccount: string;
  readonly eventSource: string | false;
  /** Those declared, and those for events. */
  readonly permissions: readonly Permission[];
  readonly watches: Watches;
  readonly options: O;
  readonly values: ValuesOf<O>;
  readonly rateFactor: { readonly qps: number; readonly burst: number };
  readonly isEnabled: boolean;
  readonly isOffByDefault?: boolean;
  readonly usesManagerCredentials?: boolean;
  readonly fieldManager?: string;
  readonly workers?: number;
  /** Rejects with a `ConfigError` if its options cannot work. */
  validate?(): Promise<void>;
  /** The same controller with other values, among which `workers` needs no declaration. It throws a `ConfigError` for one that is not allowed. */
  with(
    values: Partial<ValuesOf<O>> | (Partial<ValuesOf<O>> & { readonly workers?: number }),
  ): Controller<O>;
  /** For the manager. */
  start(term: Term): Promise<void> | void;
}

/** The lower form of `defineController`: any keys, any number of queues, and kinds found at run time. */
// eslint-disable-next-line @typescript-eslint/no-empty-object-type -- no watches or options by default
export function defineCustomController<W extends Watches = {}, O extends Options = {}>(
  spec: CustomControllerSpec<W, O>,
): Controller<O> {
  const { name, eventSource = name, options = {} as O, permissions = [] } = spec;
  const withValues = (values: ValuesOf<O> & { workers?: number }): Controller<O> => ({
    name,
    aliases: spec.aliases ?? [],
    serviceAccount: spec.serviceAccount ?? name,
    eventSource,
    permissions: eventSource ? [...permissions, allow(Events, 'create', 'patch')] : permissions,
    watches: spec.watches ?? {},
    options,
    values,
    rateFactor: spec.rateFactor ?? { qps: 1, burst: 1 },
    isEnabled: spec.enabled?.(values) ?? true,
    isOffByDefault: spec.isOffByDefault,
    usesManagerCredentials: spec.usesManagerCredentials,
    fieldManager: spec.fieldManager,
    workers: values.workers ?? spec.workers,
    async validate() {
      try {
        await spec.validate?.(values);
      } catch (cause) {
        throw new ConfigError(`${name}: ${messageOf(cause)}`, { cause });
      }
    },
    with: (changes) =>
      withValues({ ...values, ...checked(name, { ...WORKERS, ...options }, changes) }),
    start: (term) => spec.start(term as Term<W, O>),
  });
  checked(name, WORKERS, { workers: spec.workers });
  const defaults = Object.entries(options).map(([key, option]) => [key, option.default]);
  return withValues(Object.fromEntries(defaults) as ValuesOf<O>);
}

function checked(controller: string, options: Options, values: object): object {
  const given = Object.entries(values).filter(([, value]) => value !== undefined);
  for (const [key, value] of given) {
    const option = Object.hasOwn(options, key) ? options[key] : undefined;
    if (!option) throw new ConfigError(`${controller} has no option named ${JSON.stringify(key)}`);
    try {
      option.check(value);
    } catch (cause) {
      throw new ConfigError(`${key} (--${option.flag}) of ${controller}: ${messageOf(cause)}`, {
        cause,
      });
    }
  }
  return Object.fromEntries(given);
}
