import { readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { root } from '../../root';
import { withServer, type Server } from '../../set-up/server';
import { addedBy, residentNow } from '../large-files/memory';
import { median } from '../median';
import { runBare } from './bare';
import { runInConvoke } from './in-convoke';

const ROUNDS = 5;
const CALLS = 200;
/** A new agent's first calls run code that is not yet compiled. */
const WARM_UP_CALLS = 20;
const TARGET_MS = 5;
const REPLY_MEGABYTES = [1, 10, 100];
/** A proxy that kept the reply would add 1 or more. */
const MAX_GROWTH = 0.2;
const LOADS = [
  { name: '1 KB', promptBytes: 900, pauseMs: 20 },
  { name: '200 KB', promptBytes: 190_000, pauseMs: 20 },
  // Such a call also waits for the last one to be settled.
  { name: '1 KB, with no pause between calls', promptBytes: 900, pauseMs: 0 },
];

const FILES = { 'probe.mjs': readFileSync(join(root, 'tools/bench/agents/probe.mjs'), 'utf8') };
const TASK = 'Call the model.';

const commandFor = (plan: object) => ({
  command: 'node',
  args: ['probe.mjs', JSON.stringify({ calls: WARM_UP_CALLS + CALLS, replyMb: 0, ...plan })],
});

const throughProxy = (server: Server, url: string, plan: object) =>
  runInConvoke(server, { ...commandFor(plan), env: {} }, { base_url: url, context_window: 1e6 }, FILES, TASK);

const direct = (url: string, plan: object) =>
  runBare({ ...commandFor(plan), env: { OPENAI_BASE_URL: url } }, tmpdir(), FILES, TASK);

const timesIn = ({ text }: { text: string }) => (JSON.parse(text) as number[]).slice(WARM_UP_CALLS);
const p95 = (all: number[]) => all.toSorted((a, b) => a - b)[Math.floor(all.length * 0.95)] ?? NaN;

/** Returns whether the median of each load is within the target. */
export async function measureFirstByte(server: Server, url: string): Promise<boolean> {
  console.log(
    '| Prompt | Direct, median and p95, ms | Through the proxy | Added | Added median in each round |',
  );
  console.log('|---|---|---|---|---|');
  await throughProxy(server, url, { promptBytes: 900, pauseMs: 0 });
  let isMet = true;
  for (const { name, ...plan } of LOADS) {
    const rounds: { bare: number[]; ours: number[] }[] = [];
    while (rounds.length < ROUNDS)
      rounds.push({
        bare: timesIn(await direct(url, plan)),
        ours: timesIn(await throughProxy(server, url, plan)),
      });
    const [bare, ours] = [rounds.flatMap((round) => round.bare), rounds.flatMap((round) => round.ours)];
    const both = (of: (statistic: typeof p95) => number) =>
      [median, p95].map((each) => of(each).toFixed(2)).join(', ');
    const missed = median(ours) - median(bare) > TARGET_MS;
    const cells = [
      name,
      both((of) => of(bare)),
      both((of) => of(ours)),
      both((of) => of(ours) - of(bare)) + (missed ? ', **missed**' : ''),
      rounds.map((round) => (median(round.ours) - median(round.bare)).toFixed(1)).join(' '),
    ];
    console.log(`| ${cells.join(' | ')} |`);
    isMet &&= !missed;
  }
  return isMet;
}

/** Returns whether memory has stopped growing. Each reply has a new server, whose heap has no room left over. */
export async function measureMemory(url: string): Promise<boolean> {
  console.log("| Reply, MB | Added to the runner's peak memory, MB |");
  console.log('|---|---|');
  const peaks: { megabytes: number; added: number }[] = [];
  for (const megabytes of REPLY_MEGABYTES) {
    const { each } = await withServer([], async (server) => {
      const { processes } = JSON.parse(
        readFileSync(join(server.env.CONVOKE_HOME, 'server.json'), 'utf8'),
      ) as {
        processes: { service: string; pid: number }[];
      };
      const runner = new Map(
        processes.filter(({ service }) => service === 'worker-runner').map(({ pid }) => ['runner', pid]),
      );
      const reply = (replyMb: number) => async () =>
        void (await throughProxy(server, url, { calls: 1, promptBytes: 900, replyMb }));
      await reply(0)();
      return addedBy(reply(megabytes), runner, residentNow(runner));
    });
    const added = each.runner ?? NaN;
    console.log(`| ${megabytes} | ${Math.round(added)} |`);
    peaks.push({ megabytes, added });
  }
  // The first megabytes fill the heap's space for new objects, so only the last two sizes are compared.
  const [smaller, larger] = peaks.slice(-2) as [(typeof peaks)[0], (typeof peaks)[0]];
  const growth = (larger.added - smaller.added) / (larger.megabytes - smaller.megabytes);
  const isMet = growth < MAX_GROWTH;
  console.log(`\nA further MB of reply adds ${growth.toFixed(2)} MB${isMet ? '' : ', **missed**'}.`);
  return isMet;
}
