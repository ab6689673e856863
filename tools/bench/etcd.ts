import { Agent, request, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { inParallel } from '@kcm/core';

const agent = new Agent({ keepAlive: true });

export interface Entry {
  readonly key: Buffer;
  readonly value: Buffer;
}

async function call(url: string, method: string, body: object): Promise<unknown> {
  const answer = await new Promise<IncomingMessage>((resolve, reject) => {
    request(`${url}/v3/kv/${method}`, { method: 'POST', agent }, resolve)
      .on('error', reject)
      .end(JSON.stringify(body));
  });
  if (answer.statusCode !== 200) throw new Error(`etcd refused a ${method}: ${await text(answer)}`);
  return JSON.parse(await text(answer));
}

/** Everything whose key begins with `prefix`. */
export async function readEntries(url: string, prefix: string): Promise<Entry[]> {
  const range = { key: btoa(prefix), range_end: btoa(`${prefix}\xff`) };
  const { kvs = [] } = (await call(url, 'range', range)) as {
    kvs?: { key: string; value: string }[];
  };
  return kvs.map(({ key, value }) => ({
    key: Buffer.from(key, 'base64'),
    value: Buffer.from(value, 'base64'),
  }));
}

/** Fills a cluster many times faster than the API can. Each gets a revision of its own, as in a real write. */
export async function writeEntries(url: string, entries: readonly Entry[]): Promise<void> {
  const put = ({ key, value }: Entry): Promise<unknown> =>
    call(url, 'put', { key: key.toString('base64'), value: value.toString('base64') });
  await inParallel(entries, put, 8);
}
