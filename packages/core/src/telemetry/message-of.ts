/** The text of anything thrown. Errors from another realm fail `instanceof`, so this looks at the shape. */
export function messageOf(error: unknown): string {
  if (typeof error !== 'object' || error === null) return String(error);
  const { message, errors } = error as { message?: unknown; errors?: unknown };
  if (typeof message === 'string' && message !== '') return message;
  // A failed dial to a name with several addresses is an AggregateError with no message.
  return Array.isArray(errors) ? errors.map(messageOf).join('; ') : 'unknown error';
}

/** The log field that says where a mistake in the program, such as a `TypeError`, was thrown. Other errors have none. */
export function stackOf(error: unknown): { stack?: string } {
  const { name, stack, cause } = (error ?? {}) as Partial<Error>;
  if (!/^(Type|Reference|Range|Syntax|URI|Assertion)Error$/.test(String(name))) {
    return cause && !(cause as Partial<Error>).cause ? stackOf(cause) : {};
  }
  // The message is logged beside it, once it is safe to.
  const frames = String(stack).match(/^ +at .*/gm) ?? [];
  return { stack: [name, ...frames.map((frame) => frame.trim())].join(' ') };
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}
