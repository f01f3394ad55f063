import type { Bus } from '@convoke/bus';
import { clipMiddle, TOP_ACTOR, type Run, type Snapshot } from '@convoke/contracts';
import { tasks } from '@convoke/domain/board';
import { addMemory } from '@convoke/domain/conversations';
import type { Conclusion } from '@convoke/domain/runs';
import type { Exchange } from './history';

const MAX_TASK_CHARS = 500;
const MAX_OUTCOME_CHARS = 700;

const compact = (text: string, max: number) => clipMiddle(text, max).replace(/\s+/g, ' ').trim();

/** Gives each team that keeps a memory one entry for this run: its own part, if the Manager gave it one. */
export async function keepMemories(
  bus: Bus,
  run: Run,
  snapshot: Snapshot,
  exchange: Exchange,
  { status }: Conclusion,
): Promise<void> {
  const remembering = snapshot.teams.filter((team) => team.memory?.enabled);
  const delegated = remembering.some(({ name }) => name !== run.team)
    ? await bus.read.all(tasks, run.id)
    : [];
  for (const team of remembering) {
    const given = delegated.filter((task) => task.team === team.name && task.delegator.id === TOP_ACTOR);
    const part = {
      asked: given.map((task) => task.description).join('\n'),
      answered: given.map((task) => task.reason ?? task.submitted?.result).join('\n'),
    };
    const { asked, answered } = team.name === run.team ? exchange : part;
    if (!asked) continue;
    const entry = { run_id: run.id, conversation: run.conversation, at: run.created_at, status };
    await addMemory(bus, team, run, {
      ...entry,
      task: compact(asked, MAX_TASK_CHARS),
      outcome: compact(answered, MAX_OUTCOME_CHARS),
    });
  }
}
