// Watches and posts as floor.ts orders, and throws every answer away.
import { once } from 'node:events';
import { connect } from 'node:http2';

const IN_FLIGHT = 5;
const [server, ca, token] = process.argv.slice(2);
const session = connect(server, { ca });
const authorization = `Bearer ${token}`;

async function send(headers, body) {
  const stream = session.request({ authorization, ...headers });
  if (body) stream.end(body);
  const [{ ':status': status }] = await once(stream, 'response');
  if (status >= 300) throw new Error(`${headers[':path']} was answered with ${status}`);
  return stream.resume();
}

process.on('message', async ({ watch, accept, post, body, times }) => {
  if (watch) await send({ ':path': watch, accept });
  else {
    const headers = { ':method': 'POST', ':path': post, 'content-type': 'application/json' };
    const accept = 'application/vnd.kubernetes.protobuf';
    const sendSome = async () => {
      while (times-- > 0) await once(await send({ ...headers, accept }, body), 'close');
    };
    await Promise.all(Array.from({ length: IN_FLIGHT }, sendSome));
  }
  process.send('done');
});
