// Loaded into the program before it starts. At each SIGUSR2 it prints what survives a collection.
import { Socket } from 'node:net';
import { queryObjects, writeHeapSnapshot } from 'node:v8';

const Timeout = setTimeout(() => undefined).constructor;
const count = (type) => queryObjects(type, { format: 'count' });

process.on('SIGUSR2', () => {
  const counts = { sockets: count(Socket), timers: count(Timeout), promises: count(Promise) };
  const heapKiB = Math.round(process.memoryUsage().heapUsed / 1024);
  console.log(`probe ${JSON.stringify({ heapKiB, ...counts })}`);
});

// For comparing in a browser's developer tools when the heap has grown.
process.on('SIGTTOU', () => {
  const file = `${process.env.KCM_SOAK_DIRECTORY}/${Math.round(process.uptime())}s.heapsnapshot`;
  writeHeapSnapshot(file);
});
