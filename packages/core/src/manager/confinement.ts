import { isDnsLabel } from '../api/names.js';
import { parseSelector } from '../api/selector-text.js';
import { narrowed } from '../cache/scope.js';
import type { Controller } from '../controller/controller.js';
import { messageOf } from '../telemetry/message-of.js';
import { ConfigError } from '../transport/errors.js';
import type { Confinement } from './manager-options.js';

/** Throws a `ConfigError` for a confinement that would confine to nothing, or not at all. */
export function checkConfinement(
  controllers: readonly Controller[],
  { namespaces, labelSelector }: Confinement,
): void {
  if (namespaces?.length === 0) {
    throw new ConfigError('the list of namespaces is empty: leave it out to work in all');
  }
  namespaces?.forEach(checkNamespace);
  if (!labelSelector) return;
  try {
    parseSelector(labelSelector);
  } catch (cause) {
    throw new ConfigError(`the label selector is not valid: ${messageOf(cause)}`, { cause });
  }
  const unconfined = controllers.find(({ isEnabled, watches }) => isEnabled && !watches.primary);
  if (unconfined) {
    throw new ConfigError(
      `a label selector cannot confine ${unconfined.name}, which has no watch named "primary"`,
    );
  }
}

export function checkNamespace(name: string): void {
  if (!isDnsLabel(name)) throw new ConfigError(`${JSON.stringify(name)} cannot be a namespace`);
}

/** Only the kind that it reconciles is narrowed: a child or a Secret without the labels would look absent. */
export function confinedToLabels(controller: Controller, labelSelector?: string): Controller {
  const { watches } = controller;
  if (!labelSelector || !watches.primary) return controller;
  const primary = narrowed(watches.primary, { labelSelector });
  return { ...controller, watches: { ...watches, primary } };
}
