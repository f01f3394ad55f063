import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { runMany, TASK } from './contender';
import { Convoke, type Setup } from './convoke';
import { median, peakMiB, sum, timed } from './gauges';
import { ANSWER, fanOut, isLead, WORKERS, type Model } from './model';

export type Load = (root: string, model: Model, size?: number) => Promise<void>;

async function using<T>(setup: Setup, work: (convoke: Convoke) => Promise<T>): Promise<T> {
  const convoke = await Convoke.start(setup);
  try {
    return await work(convoke);
  } finally {
    await convoke.stop();
  }
}

const totalCpuMs = (convoke: Convoke) => sum(Object.values(convoke.cpuMs()));
const SOLO = [{ name: 'solo' }];

/** Many runs at once on a slow model, on default settings. */
const crowd: Load = (root, model, size = 1000) =>
  using({ root, modelUrl: model.url }, async (convoke) => {
    model.delayMs = 2000;
    const ms = await timed(() => runMany(convoke, size, size));
    const peaks = convoke.processes.map(({ service, pid }) => [service, Math.round(peakMiB(pid))] as const);
    console.log(`All ${size} runs finished in ${(ms / 1000).toFixed(1)} s.`);
    console.log(
      `Peak memory: ${sum(peaks.map(([, mib]) => mib))} MiB (${peaks.map((each) => each.join(' ')).join(', ')})`,
    );
  });

/** What runs cost while each waits for an approval. */
const waiting: Load = (root, model, size = 10_000) =>
  using(
    { root, modelUrl: model.url, team: { agents: SOLO, approvals: [{ tool: 'write_file' }] } },
    async (convoke) => {
      const MINUTE_MS = 60_000;
      const { redis } = convoke;
      model.play = () => [['write_file', { path: 'note.txt', content: 'Hello.' }]];
      const before = await convoke.redisBytes();
      const ids = await pMap(
        Array.from({ length: size }),
        async (_, n) => {
          // Keeps the backlog under the limit at which runs are refused.
          while (n - model.calls > 500) await sleep(20);
          return (await convoke.begin()).id;
        },
        { concurrency: 50 },
      );
      for (const id of ids.slice(-500)) await convoke.send('GET', `/v1/runs/${id}?wait=60`);
      // Each process hands its heap back once, some time after its work ends.
      for (const minute of [1, 2, 3]) {
        const cpuBefore = totalCpuMs(convoke);
        await sleep(MINUTE_MS);
        const share = (100 * (totalCpuMs(convoke) - cpuBefore)) / MINUTE_MS;
        console.log(`Minute ${minute}: ${share.toFixed(2)}% of a core`);
      }
      const kb = ((await convoke.redisBytes()) - before) / size / 1000;
      const jobs = (await redis.keys('convoke:{*}:turns:run-*')).length;
      const views = await pMap(ids, (id) => convoke.send<{ status: string }>('GET', `/v1/runs/${id}`), {
        concurrency: 20,
      });
      const count = views.filter(({ status }) => status === 'waiting_approval').length;
      console.log(`${count} runs wait: ${jobs} jobs, ${kb.toFixed(1)} KB each in Redis.`);
    },
  );

/** Throughput when the runners' slots are what is scarce. */
const runners: Load = async (root, model, slots = 12) => {
  model.delayMs = 500;
  const rates: number[] = [];
  for (const count of [1, 2, 4]) {
    const setup = {
      root,
      modelUrl: model.url,
      runners: count,
      env: { CONVOKE_CONCURRENCY: String(slots) },
      team: { agents: SOLO },
    };
    const runs = 30 * slots * count;
    const ms = await using(setup, (convoke) => timed(() => runMany(convoke, runs, 2 * slots * count)));
    const rate = (1000 * runs) / ms;
    rates.push(rate);
    console.log(
      `${count} x ${slots} slots: ${rate.toFixed(1)} runs a second (${(rate / (rates[0] ?? 0)).toFixed(2)}x)`,
    );
  }
};

/** The time from one model call to the next, early and late in one actor's life. */
const steps: Load = async (root, model, size = 500) => {
  const AROUND = 20;
  for (const [label, context_window] of [
    ['held to 4,000 tokens', 4000],
    ['left to grow', 1e6],
  ] as const) {
    const team = {
      agents: SOLO,
      budget: { max_tokens: 1e9 },
      workspace: { max_files: 2 * size },
      models: { default_model: 'fake/bench', providers: { fake: { base_url: model.url, context_window } } },
    };
    const laps = await using({ root, modelUrl: model.url, team }, (convoke) =>
      pMap(
        Array.from({ length: 8 }),
        async () => {
          const at: number[] = [];
          model.play = () =>
            at.push(performance.now()) > size + AROUND + 1
              ? ANSWER
              : [['write_file', { path: `note-${at.length}.txt`, content: `Note ${at.length}.` }]];
          await runMany(convoke, 1, 1);
          return at;
        },
        { concurrency: 1 },
      ),
    );
    // The first run warms the processes up.
    const near = (step: number) =>
      median(
        laps.slice(1).map((at) => ((at[step + AROUND] ?? NaN) - (at[step - AROUND] ?? NaN)) / (2 * AROUND)),
      );
    const [early, late] = [near(50), near(size)];
    console.log(
      `Prompt ${label}: step 50 ${early.toFixed(2)} ms, step ${size} ${late.toFixed(2)} ms (${(late / early).toFixed(2)}x)`,
    );
  }
};

/** How long a run of one task takes alone, and behind a run of many. */
const fairness: Load = (root, model, size = 50) => {
  const agents = [{ name: 'lead', role: 'lead' }, ...WORKERS.map((name) => ({ name, max_concurrent: size }))];
  const team = { agents, budget: { max_delegations: size, max_tokens: 1e9 } };
  return using({ root, modelUrl: model.url, team, env: { CONVOKE_CONCURRENCY: '4' } }, async (convoke) => {
    model.delayMs = 500;
    model.play = (asked) => {
      const last = asked.messages.at(-1);
      if (!isLead(asked) || last?.role === 'tool') return fanOut(asked);
      const length = last?.content === TASK ? 1 : size;
      return Array.from({ length }, (_, n) => ['delegate', { agent: 'ann', task: `Look at part ${n}.` }]);
    };
    await convoke.run();
    const alone = await timed(() => convoke.run());
    const large = timed(() => convoke.run('Look at every part.'));
    await sleep(2 * model.delayMs);
    const behind = await timed(() => convoke.run());
    const seconds = (ms: number) => `${(ms / 1000).toFixed(1)} s`;
    console.log(
      `One task: ${seconds(alone)} alone, ${seconds(behind)} behind ${size} tasks, which took ${seconds(await large)}.`,
    );
  });
};

/** Redis's memory as runs finish, are archived and expire. */
const memory: Load = (root, model, size = 20_000) =>
  using(
    { root, modelUrl: model.url, env: { CONVOKE_ARCHIVE_AFTER: '5s', CONVOKE_RETENTION: '60s' } },
    async (convoke) => {
      const report = async (when: string) =>
        console.log(
          `${when}: ${((await convoke.redisBytes()) / 2 ** 20).toFixed(1)} MiB, ${await convoke.redis.dbsize()} keys, ${await convoke.countBlobs()} blobs`,
        );
      await report('At the start');
      for (let tenth = 1; tenth <= 10; tenth++) {
        await runMany(convoke, size / 10, 50);
        await report(`After ${(tenth * size) / 10} runs`);
      }
      await sleep(150_000);
      await report('150 s later');
    },
  );

/** What a finished run holds in Redis, before and after it is archived. */
const residue: Load = (root, model, size = 1000) =>
  using({ root, modelUrl: model.url, env: { CONVOKE_ARCHIVE_AFTER: '2m' } }, async (convoke) => {
    await runMany(convoke, 10, 10);
    const before = await convoke.redisBytes();
    const each = async () => (((await convoke.redisBytes()) - before) / size / 1000).toFixed(1);
    await runMany(convoke, size, 50);
    console.log(`Finished: ${await each()} KB a run`);
    await sleep(150_000);
    console.log(`Archived: ${await each()} KB a run`);
  });

/** From the end of one of two runners until the last of its model calls is made again, on default settings. */
const resumption: Load = async (root, model, rounds = 5) => {
  const RUNS = 16;
  for (const signal of ['SIGKILL', 'SIGTERM'] as const) {
    const times: string[] = [];
    while (times.length < rounds)
      await using(
        {
          root,
          modelUrl: model.url,
          runners: 2,
          team: { agents: SOLO },
          env: { CONVOKE_CONCURRENCY: String(RUNS) },
        },
        async (convoke) => {
          const calledAt: number[] = [];
          model.delayMs = 600_000;
          model.play = () => (calledAt.push(performance.now()), ANSWER);
          for (let run = 0; run < RUNS; run++) await convoke.begin();
          // Each round ends the runner at another point between two heartbeats.
          await sleep(3000 + (2000 * times.length) / rounds);
          const endedAt = performance.now();
          model.dropped = 0;
          process.kill(
            convoke.processes.find(({ service }) => service === 'worker-runner')?.pid as number,
            signal,
          );
          await sleep(signal === 'SIGKILL' ? 13_000 : 3000);
          const repeated = calledAt.length - RUNS;
          if (model.dropped === 0) console.log('The other runner had taken every run. Trying again.');
          else if (repeated !== model.dropped) times.push(`never (${repeated} of ${model.dropped} calls)`);
          else times.push((((calledAt.at(-1) as number) - endedAt) / 1000).toFixed(2));
        },
      );
    console.log(`After ${signal}, work resumed in ${times.join(', ')} s.`);
  }
};

export const LOADS: Record<string, Load> = {
  crowd,
  waiting,
  runners,
  steps,
  fairness,
  memory,
  residue,
  resumption,
};
