import type { ScalarTag, Tags } from 'yaml';

const TAG = 'tag:yaml.org,2002:';

const INTEGER: ScalarTag = {
  tag: `${TAG}int`,
  default: true,
  test: /^[-+]?(0b_*[01][01_]*|0o_*[0-7][0-7_]*|0x_*[\da-fA-F][\da-fA-F_]*|0[0-7_]*|[1-9][\d_]*)$/,
  resolve(text) {
    const digits = text.replace(/^[-+]|_/g, '').replace(/^0(?=\d)/, '0o');
    const value = BigInt(digits) * (text.startsWith('-') ? -1n : 1n);
    return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  },
};

const FLOAT: ScalarTag = {
  tag: `${TAG}float`,
  default: true,
  test: /^[-+]?(\.\d+|\d[\d_]*(\.[\d_]*)?)([eE][-+]?\d+)?$/,
  resolve(text) {
    const value = Number(text.replaceAll('_', ''));
    // Such as the commit 12e4567.
    return Number.isFinite(value) ? value : text;
  },
};

const BINARY: ScalarTag = {
  tag: `${TAG}binary`,
  resolve: (text) => Buffer.from(text, 'base64').toString(),
};

/**
 * The `customTags` with which the `yaml` package reads as kubectl does.
 * kubectl reads YAML 1.1, where `yes` is true and `0644` is octal. But it leaves dates, `1:30` and
 * a lone `.` as text, and keeps all 64 bits of an integer.
 */
export function asKubectlReads(tags: Tags): Tags {
  const replaced = ['int', 'float', 'binary', 'timestamp'].map((name) => TAG + name);
  const kept = tags.filter((tag) => typeof tag === 'string' || !replaced.includes(tag.tag));
  return [...kept, INTEGER, FLOAT, BINARY];
}
