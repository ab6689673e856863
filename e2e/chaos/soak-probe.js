// Loaded into the program before it starts. At each SIGUSR2 it prints what survives a collection.
import { Socket } from 'node:net';
import { getHeapCodeStatistics, queryObjects } from 'node:v8';

const Timeout = setTimeout(() => undefined).constructor;
const count = (type) => queryObjects(type, { format: 'count' });

process.on('SIGUSR2', () => {
  const counts = { sockets: count(Socket), timers: count(Timeout), promises: count(Promise) };
  // V8 goes on compiling for as long as functions turn hot, which the size of the program bounds.
  const code = getHeapCodeStatistics();
  const codeKiB = Math.round(
    (code.code_and_metadata_size + code.bytecode_and_metadata_size) / 1024,
  );
  const heapKiB = Math.round(process.memoryUsage().heapUsed / 1024) - codeKiB;
  console.log(`probe ${JSON.stringify({ heapKiB, codeKiB, ...counts })}`);
});
