import type { Logger } from '@kcm/core';
import { text, type Answer } from '@kcm/core/program';

const DEBUG_FROM = 2;

/** `-v`, which `/debug/flags/v` shows and changes. */
export class Verbosity {
  constructor(private level: number) {}

  readonly isDebugOn = (): boolean => this.level >= DEBUG_FROM;

  show(): Answer {
    return text(`${this.level}\n`);
  }

  change(body: string, logger: Logger): Answer {
    if (!/^\d{1,9}$/.test(body.trim())) return text('the body must be a level, such as 4\n', 400);
    this.level = Number(body);
    logger.info({ v: this.level }, 'Verbosity changed');
    // Scripts look for Go's words.
    return text(`successfully set klog.logging.verbosity to ${this.level}\n`);
  }
}
