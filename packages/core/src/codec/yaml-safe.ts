/** An escaped backslash, half a surrogate pair, or what JSON leaves bare and YAML refuses or takes for a line break. */
const UNSAFE = /\\\\|\\ud[89a-f]\w\w|[\x7f-\x9f\u2028\u2029\ufffe\uffff]/g;

/** The same JSON, spelt so that a YAML parser reads it as a JSON parser would. */
export function yamlSafe(json: string): string {
  return json.replace(UNSAFE, (found) => {
    if (found === '\\\\') return found;
    return found.length > 1 ? '\ufffd' : `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`;
  });
}
