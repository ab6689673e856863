import { ConfigError, type Controller } from '@kcm/core';
import { missingControllers } from './go-controllers.js';
import { suggestion } from './suggestion.js';

export interface Selection {
  readonly chosen: readonly Controller[];
  /** Whether the list has `*`, which claims the work of a whole controller manager. */
  readonly hasStar: boolean;
  /** Controllers that Go would run for this list and this program lacks. Only `*` allows any. */
  readonly missing: readonly string[];
}

/** Reads `--controllers`. As in Go, the first mention of a controller decides. */
export function select(items: readonly string[], controllers: readonly Controller[]): Selection {
  const hasStar = items.includes('*');
  const known = [...controllers, ...missingControllers];
  const wanted = new Map<string, boolean>();
  for (const item of items.filter((one) => one !== '*')) {
    const typed = item.replace(/^-/, '');
    const found = known.find(({ name, aliases }) => name === typed || aliases.includes(typed));
    if (!found) {
      const hint = suggestion(
        typed,
        known.flatMap(({ name, aliases }) => [name, ...aliases]),
      );
      throw new ConfigError(`--controllers: unknown controller ${JSON.stringify(typed)}${hint}`);
    }
    if (!wanted.has(found.name)) wanted.set(found.name, item === typed);
  }
  const missing = missingControllers
    .filter(({ name, runsByDefault }) => wanted.get(name) ?? (hasStar && runsByDefault))
    .map(({ name }) => name);
  // kubeadm writes `*,bootstrapsigner,tokencleaner`, which is no more wrong than `*` alone.
  if (!hasStar && missing.length > 0) {
    throw new ConfigError(
      `--controllers: Go has ${missing.join(' and ')}, but this program does not: leave that to Go`,
    );
  }
  const chosen = controllers.filter(({ name }) => wanted.get(name) ?? hasStar);
  if (chosen.length === 0) {
    throw new ConfigError("--controllers selects no controller: name some, or start with '*'");
  }
  return { chosen, hasStar, missing };
}
