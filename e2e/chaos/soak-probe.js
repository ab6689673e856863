// Loaded into the program before it starts. At each SIGUSR2 it prints what survives a collection.
import { Socket } from 'node:net';
import { queryObjects } from 'node:v8';

const Timeout = setTimeout(() => undefined).constructor;
const count = (type) => queryObjects(type, { format: 'count' });

process.on('SIGUSR2', () => {
  const counts = { sockets: count(Socket), timers: count(Timeout), promises: count(Promise) };
  const heapKiB = Math.round(process.memoryUsage().heapUsed / 1024);
  console.log(`probe ${JSON.stringify({ heapKiB, ...counts })}`);
});
