import { badConnections, lostAnswers, race, refusals, stallWatch } from './faults/network.js';
import { silenceCluster, silenceNode, silenceZone, stallHeartbeats } from './faults/nodes.js';
import {
  freezeLeader,
  passThroughGo,
  restartApiserver,
  restartLeader,
  restoreEtcd,
} from './faults/processes.js';
import { wait, type Scene, type Strike } from './faults/scene.js';
import { Random } from './random.js';
import { NODE_GRACE_MS } from './settings.js';

/** Each stream strikes with one fault at a time, beside the other streams. */
const STREAMS = {
  network: { refusals, 'lost answers': lostAnswers, 'bad connections': badConnections },
  caches: { races: [race, race, race, race], 'stalled watch': [stallWatch] },
  nodes: {
    'silent node': [silenceNode],
    'silent zone': [silenceZone],
    'silent cluster': [silenceCluster],
    'stalled heartbeats': [stallHeartbeats],
  },
  processes: {
    kill: [(scene) => restartLeader(scene, 'SIGKILL')],
    stop: [(scene) => restartLeader(scene, 'SIGTERM')],
    freeze: [freezeLeader],
    go: [passThroughGo],
    apiserver: [restartApiserver],
    restore: [restoreEtcd],
  },
} satisfies Record<string, Record<string, Strike[]>>;

type Stream = keyof typeof STREAMS;
export type FaultName = { [S in Stream]: keyof (typeof STREAMS)[S] }[Stream];
export const FAULT_NAMES = Object.values(STREAMS).flatMap(Object.keys) as readonly FaultName[];

const PAUSE_MS = 500;
/** Without some calm no leader would last long enough to see a node die. */
const LONGEST_CALM_MS = 3 * NODE_GRACE_MS;

type Parts = Omit<Scene, 'random'>;

/** Strikes with the named faults until the signal aborts, and resolves to how many struck. */
export async function strikeAtRandom(parts: Parts, seed: number, names: readonly FaultName[]) {
  const counts = await Promise.all(
    (Object.keys(STREAMS) as Stream[]).map(async (stream) => {
      const scene = { ...parts, random: new Random(seed, stream) };
      const deck = deckOf(stream, names);
      const dealt = scene.random.deal(deck);
      const needsCalm = stream === 'processes' && deckOf('nodes', names).length > 0;
      let struck = 0;
      for (; deck.length > 0 && !parts.signal.aborted; struck++) {
        await dealt.next().value(scene);
        await wait(
          scene,
          scene.random.between(PAUSE_MS, needsCalm ? LONGEST_CALM_MS : 4 * PAUSE_MS),
        );
      }
      return struck;
    }),
  );
  return counts.reduce((sum, count) => sum + count);
}

/** The death of a zone, and then each fault of the processes once. Resolves to their number. */
export async function strikeOneRound(parts: Parts, seed: number): Promise<number> {
  const scene = { ...parts, random: new Random(seed, 'round') };
  const deck = deckOf('processes', FAULT_NAMES);
  const dealt = scene.random.deal(deck);
  const round = [silenceZone, ...deck.map(() => dealt.next().value)];
  let struck = 0;
  for (; struck < round.length && !parts.signal.aborted; struck++) await round[struck]!(scene);
  return struck;
}

/** What goes on beside a round. */
export const BESIDE_ROUND = [STREAMS.network, STREAMS.caches].flatMap(Object.keys) as FaultName[];

/** Whether these need a standby to take over. */
export function strikesProcesses(names: readonly FaultName[]): boolean {
  return deckOf('processes', names).length > 0;
}

function deckOf(stream: Stream, names: readonly string[]): Strike[] {
  const named = Object.entries<Strike[]>(STREAMS[stream]);
  return named.flatMap(([name, strikes]) => (names.includes(name) ? strikes : []));
}
