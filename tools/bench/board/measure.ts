import { setTimeout as sleep } from 'node:timers/promises';
import { hasEnded } from '@convoke/contracts';
import { startFakeModel, type Script } from '@convoke/testing';
import { Client } from '../../../test/support/client';
import { createTask, wait } from '../../../test/support/plays';

const CALLS_IN_REPLY = 100;
const WORKERS = ['ann', 'bob', 'cat', 'dan', 'eve'];

/** Ten chains of dependencies over five workers. The model answers at once, so the time is the runtime's own. */
function scriptFor(size: number): Script {
  const calls = Array.from({ length: size }, (_, n) =>
    createTask(`Task ${n}`, WORKERS[n % WORKERS.length], { dependencies: n < 10 ? [] : [`Task ${n - 10}`] }),
  );
  const replies = Array.from({ length: size / CALLS_IN_REPLY }, (_, n) =>
    calls.slice(n * CALLS_IN_REPLY, (n + 1) * CALLS_IN_REPLY),
  );
  return {
    lead: [...replies, wait, 'Done.'],
    ...Object.fromEntries(WORKERS.map((name) => [name, ['Done.']])),
  };
}

/** Milliseconds for each task, from the request to the run's end. */
export async function timeBoard(url: string, token: string, size: number): Promise<number> {
  const api = new Client(url, token);
  const model = await startFakeModel(scriptFor(size));
  try {
    await api.send('PUT', '/v1/teams/team', {
      name: 'team',
      agents: [{ name: 'lead', role: 'lead' }, ...WORKERS.map((name) => ({ name }))],
      models: {
        default_model: 'fake/bench',
        providers: { fake: { base_url: model.url, context_window: 1e6 } },
      },
      budget: { max_delegations: size, max_tokens: 1e9 },
    });
    const id = await api.start();
    for (;;) {
      await sleep(2000);
      const { status, tasks, created_at, ended_at, reason } = await api.run(id);
      if (!hasEnded(status) && status !== 'paused') continue;
      if (tasks.filter((task) => task.status === 'completed').length !== size)
        throw new Error(`The run is ${status}: ${reason}`);
      return (Date.parse(ended_at ?? '') - Date.parse(created_at)) / size;
    }
  } finally {
    await model.stop();
  }
}
