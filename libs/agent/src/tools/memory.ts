import { Problem } from '@convoke/contracts';
import { addMemory, memoriesFor, searchMemories } from '@convoke/domain/conversations';
import { z } from 'zod';
import { defineTool, type Identity, type Tool } from './tool';

const MAX_NOTE_CHARS = 1000;

const hasMemory = ({ team }: Identity) => team.memory?.enabled === true;

const noteSchema = z.object({ note: z.string().trim().min(1).max(MAX_NOTE_CHARS) });

const remember = (shared: boolean) =>
  defineTool({
    name: 'remember',
    description: `Keep one fact for later runs, in up to ${MAX_NOTE_CHARS} characters.${shared ? ' All who use this team share it, so note nothing private.' : ''}`,
    schema: noteSchema,
    effect: 'write',
    roles: ['manager', 'lead', 'worker'],
    when: (identity) =>
      hasMemory(identity) && !identity.agent.read_only && shared === (identity.team.memory?.scope === 'team'),
    outside: true,
    dispensable: true,
    repeatable: true,
    async run({ note }, { bus, run, snapshot, team, agent, redact }) {
      if (snapshot.replay_of) throw new Problem('forbidden', 'A replay or a fork adds nothing to memory.');
      await addMemory(bus, team, run, {
        run_id: run.id,
        conversation: run.conversation,
        at: new Date().toISOString(),
        task: `A note by ${agent.name}`,
        outcome: redact(note).replace(/\s+/g, ' '),
        noted_by: agent.name,
      });
      return { output: 'Remembered.' };
    },
  });

const recall = defineTool({
  name: 'recall',
  description: "Search the team's notes and earlier runs.",
  schema: z.object({ query: z.string() }),
  effect: 'read',
  roles: ['manager', 'lead', 'worker'],
  when: hasMemory,
  outside: true,
  dispensable: true,
  repeatable: true,
  async run({ query }, { bus, run, team }) {
    const found = searchMemories(await memoriesFor(bus, team, run), query);
    return { output: found || "Nothing in the team's memory matches." };
  },
});

/** A reviewer judges the work alone, and a read-only agent leaves nothing behind. */
export const MEMORY_TOOLS: Tool[] = [remember(false), remember(true), recall];
