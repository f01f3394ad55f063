import { runMany, type Contender } from './contender';
import { Convoke } from './convoke';
import { median, sum, timed } from './gauges';
import { CALLS_IN_RUN, type Model } from './model';
import { startPeers } from './peers';

const AT_ONCE = 50;
const SLOW_MODEL_MS = 200;
const SLOW_RUNS = 11;

export interface RaceOptions {
  root: string;
  runs: number;
  rounds: number;
  /** Leave the peers out, as when profiling. */
  alone: boolean;
}

async function lap(contender: Contender, model: Model, runs: number) {
  const [before, calls] = [contender.cpuMs(), model.calls];
  const ms = await timed(() => runMany(contender, runs, AT_ONCE));
  await contender.settle?.();
  if (model.calls - calls !== runs * CALLS_IN_RUN)
    throw new Error(`${contender.name} made ${model.calls - calls} model calls in ${runs} runs`);
  const shares = Object.entries(contender.cpuMs()).map(
    ([part, total]) => [part, (total - (before[part] ?? 0)) / runs] as const,
  );
  return { rate: (1000 * runs) / ms, cpu: sum(shares.map(([, share]) => share)), shares };
}

/** The fan-out workload on each contender in turn, round after round, so that all meet the same machine. */
export async function race(model: Model, { root, runs, rounds, alone }: RaceOptions): Promise<void> {
  // Archiving is part of what a run costs, so it is brought forward into the time that is measured.
  const convoke = await Convoke.start({ root, modelUrl: model.url, env: { CONVOKE_ARCHIVE_AFTER: '1s' } });
  const entries = [...(alone ? [] : await startPeers(root, model.url)), convoke].map((contender) => ({
    contender,
    laps: [] as Awaited<ReturnType<typeof lap>>[],
    slow: [] as number[],
  }));
  try {
    for (const { contender } of entries) await lap(contender, model, runs);
    for (let round = 0; round < rounds; round++)
      for (const { contender, laps } of entries) laps.push(await lap(contender, model, runs));
    model.delayMs = SLOW_MODEL_MS;
    for (let round = 0; round < SLOW_RUNS; round++)
      for (const { contender, slow } of entries) slow.push(await timed(() => runMany(contender, 1, 1)));
  } finally {
    await Promise.all(entries.map(({ contender }) => contender.stop()));
  }

  const results = entries.map(({ contender, laps, slow }) => ({
    name: contender.name,
    cpu: median(laps.map(({ cpu }) => cpu)),
    rate: median(laps.map(({ rate }) => rate)),
    slow: median(slow),
    laps,
  }));
  const [plain, , langGraph] = results;
  const beside = (value: number, other = value) => `${value.toFixed(1)} (${(value / other).toFixed(2)}x)`;
  console.log(
    `| | CPU a run, ms | Runs a second | One run with a ${SLOW_MODEL_MS} ms model, ms |\n|---|---|---|---|`,
  );
  for (const { name, cpu, rate, slow } of results)
    console.log(
      `| ${name} | ${beside(cpu, plain?.cpu)} | ${beside(rate, langGraph?.rate)} | ${beside(slow, plain?.slow)} |`,
    );
  for (const { name, laps, cpu } of results) {
    const shares = laps
      .find((each) => each.cpu === cpu)
      ?.shares.map(([part, ms]) => `${part} ${ms.toFixed(1)}`);
    console.log(
      `${name}: CPU by round ${laps.map((each) => each.cpu.toFixed(1)).join(', ')}; ${shares?.join(', ')}`,
    );
  }
}
