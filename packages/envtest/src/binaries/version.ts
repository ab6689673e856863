/** `1.33.4` or `1.33`, from any of the ways that people write those. */
export function parseVersion(text: string): string {
  const version = /^v?(\d+\.\d+(?:\.\d+)?)(?:\.[x*])?$/.exec(text.trim())?.[1];
  if (version) return version;
  throw new TypeError(
    `${JSON.stringify(text)} is not a Kubernetes version, such as 1.34 or 1.34.3`,
  );
}

export function satisfies(version: string, wanted: string): boolean {
  return `${version}.`.startsWith(`${wanted}.`);
}

export function newestFirst(versions: readonly string[]): string[] {
  return versions.toSorted((a, b) => b.localeCompare(a, 'en', { numeric: true }));
}

export function minorOf(version: string): string {
  return version.split('.').slice(0, 2).join('.');
}
