import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasEnded } from '@convoke/contracts';
import { Client } from '../support/client';

const CALLS_IN_REPLY = 100;
const WORKERS = 5;

/** Ten chains of dependencies over five workers. The scripted model answers at once, so the time is the runtime's own. */
function teamWith(size: number) {
  const calls = Array.from({ length: size }, (_, n) => ({
    tool: 'create_task',
    arguments: {
      title: `Task ${n}`,
      assignee_name: `worker-${n % WORKERS}`,
      dependencies: n < 10 ? [] : [`Task ${n - 10}`],
    },
  }));
  const replies = Array.from({ length: size / CALLS_IN_REPLY }, (_, n) => ({
    calls: calls.slice(n * CALLS_IN_REPLY, (n + 1) * CALLS_IN_REPLY),
  }));
  return {
    name: `board-${randomUUID()}`,
    agents: [
      { name: 'lead', role: 'lead' },
      ...Array.from({ length: WORKERS }, (_, n) => ({ name: `worker-${n}` })),
    ],
    models: {
      default_model: 'mock/bench',
      providers: {
        mock: {
          kind: 'mock',
          script: { lead: [...replies, { calls: [{ tool: 'wait_for_teammates' }] }, { say: 'Done.' }] },
        },
      },
    },
    budget: { max_delegations: size, max_tokens: 1e9 },
  };
}

/** Milliseconds for each task, from the request to the run's end. */
export async function timeBoard(url: string, token: string, size: number): Promise<number> {
  const api = new Client(url, token);
  const team = teamWith(size);
  await api.send('PUT', `/v1/teams/${team.name}`, team);
  const id = await api.start('Work', { team: team.name });
  for (;;) {
    await sleep(2000);
    const { status, tasks, created_at, ended_at, reason } = await api.run(id);
    if (!hasEnded(status) && status !== 'paused') continue;
    if (tasks.filter((task) => task.status === 'completed').length !== size)
      throw new Error(`The run is ${status}: ${reason}`);
    return (Date.parse(ended_at ?? '') - Date.parse(created_at)) / size;
  }
}
