import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { childOf, isRecord, messageOf } from '@kcm/core';
import { parse } from 'yaml';
import { addToCache } from './cache.js';
import type { Search } from './search.js';
import { minorOf, newestFirst, satisfies } from './version.js';

const INDEX =
  'https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml';
const SILENCE_LIMIT_MS = 30_000;
const PLATFORM = `${process.platform}-${process.arch === 'x64' ? 'amd64' : process.arch}`;

interface Release {
  readonly version: string;
  readonly url: string;
  readonly sha512: string;
}

/** Installs the newest official envtest release that satisfies `wanted`, and returns its cache entry. */
export async function installArchive(
  search: Search,
  wanted: string,
  nameOf: (bin: string) => Promise<string>,
): Promise<string> {
  const index = search.env.KCM_ENVTEST_INDEX || INDEX;
  search.onProgress(`reading ${index}`);
  const chunks: Uint8Array[] = [];
  for await (const chunk of download(index, search.signal)) chunks.push(chunk);
  const { url, sha512 } = choose(releasesIn(Buffer.concat(chunks).toString(), index), wanted);
  return addToCache(search, url, async (target, scratch) => {
    const file = join(scratch, 'archive.tar.gz');
    const hash = createHash('sha512');
    await pipeline(async function* () {
      for await (const chunk of download(url, search.signal)) {
        hash.update(chunk);
        yield chunk;
      }
    }, createWriteStream(file));
    if (hash.digest('hex') !== sha512) throw new Error(`${url} does not match its checksum`);
    const bin = join(target, 'bin');
    await mkdir(bin, { recursive: true });
    // The programs lie in controller-tools/envtest.
    await promisify(execFile)('tar', ['-xzf', file, '-C', bin, '--strip-components=2']);
    return nameOf(bin);
  });
}

function releasesIn(text: string, index: string): Release[] {
  const document: unknown = parse(text, { prettyErrors: false });
  const releases = isRecord(document) && document.releases;
  if (!isRecord(releases)) throw new Error(`${index} is not an index of envtest releases`);
  return Object.entries(releases).flatMap(([tag, files]) => {
    const file = isRecord(files) && files[`envtest-${tag}-${PLATFORM}.tar.gz`];
    const { hash, selfLink } = isRecord(file) ? file : ({} as Record<string, unknown>);
    const isUsable =
      /^v[\d.]+$/.test(tag) && typeof hash === 'string' && typeof selfLink === 'string';
    return isUsable ? [{ version: tag.slice(1), url: selfLink, sha512: hash }] : [];
  });
}

function choose(releases: readonly Release[], wanted: string): Release {
  const versions = newestFirst(releases.map(({ version }) => version));
  const best = versions.find((version) => satisfies(version, wanted));
  const chosen = releases.find(({ version }) => version === best);
  if (chosen) return chosen;
  const near = versions.filter((version) => satisfies(version, minorOf(wanted)));
  const offered = (near.length > 0 ? near : versions.slice(0, 5)).join(', ') || 'none';
  throw new Error(`there is no ${wanted} for ${PLATFORM} (nearest: ${offered})`);
}

async function* download(url: string, signal?: AbortSignal): AsyncGenerator<Uint8Array> {
  const attempt = childOf(signal);
  const watchdog = setTimeout(() => {
    attempt.abort(new Error(`no data for ${SILENCE_LIMIT_MS / 1000} s`));
  }, SILENCE_LIMIT_MS);
  try {
    const response = await fetch(url, { signal: attempt.signal });
    if (!response.ok || !response.body) throw new Error(`the server answered ${response.status}`);
    for await (const chunk of response.body) {
      watchdog.refresh();
      yield chunk as Uint8Array;
    }
  } catch (cause) {
    // fetch says only "fetch failed", and keeps the reason in its cause.
    const reason = messageOf((cause as Error).cause ?? cause);
    throw new Error(`cannot download ${url}: ${reason}`, { cause });
  } finally {
    clearTimeout(watchdog);
    attempt.abort();
  }
}
