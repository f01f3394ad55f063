import { Bus, changesOnly, creates, deletes, recordKind, type Change, type Stored } from '@convoke/bus';
import {
  ENDED_RUN_STATUSES,
  runSchema,
  snapshotSchema,
  type Agent,
  type Run,
  type Snapshot,
  type Team,
} from '@convoke/contracts';
import { z } from 'zod';
import { latestRuns } from '../conversations/conversations';

export const runs = recordKind('run', {
  owner: 'manager',
  schema: () => runSchema,
  exceptions: [
    { by: 'gateway', may: 'make it when it accepts the request', when: creates },
    {
      by: 'team-leader',
      may: 'reopen it for a retry',
      when: ({ before, after }) => Boolean(before?.ended_at) && after?.ended_at === null,
    },
  ],
});
export const snapshots = recordKind('snapshot', {
  owner: 'manager',
  schema: () => snapshotSchema,
  exceptions: [
    { by: 'gateway', may: 'make it with its run', when: creates },
    {
      by: 'gateway',
      may: "take new connections from the run's own file",
      when: changesOnly('teams', 'from_file'),
    },
    {
      by: 'worker-runner',
      may: "note the keys in the repository's files",
      when: changesOnly('committed_keys'),
    },
    { by: 'worker-runner', may: 'renew the connections for an actor that waits', when: changesOnly('teams') },
    {
      by: 'team-leader',
      may: 'add a spawned teammate, or renew the connections',
      when: changesOnly('teams', 'added', 'skills'),
    },
    {
      by: 'team-leader',
      may: 'replace it for a retry',
      when: (write) => write.action === 'update' && write.comesWith(runs),
    },
  ],
});

export const conclusionSchema = () =>
  z.object({
    status: z.enum(ENDED_RUN_STATUSES),
    answer: z.string().nullable(),
    reason: z.string().nullable(),
  });
export type Conclusion = Stored<typeof conclusionSchema>;

/** Written once, by whoever first decides how the run ends. Nothing starts, and no message is taken, after it. */
export const conclusions = recordKind('conclusion', {
  owner: 'manager',
  schema: conclusionSchema,
  exceptions: [
    {
      by: ['team-leader', 'worker-runner', 'skill-registry', 'approval'],
      may: 'be the first to conclude the run',
      when: creates,
    },
    {
      by: 'team-leader',
      may: 'take it back for a retry',
      when: (write) => deletes(write) && write.comesWith(runs),
    },
  ],
});

/** Returns false if the run is already concluded. */
export async function conclude(change: Change, conclusion: Conclusion): Promise<boolean> {
  if (await change.get(conclusions(change.space))) return false;
  change.put(conclusions(change.space), conclusion);
  change.emit('run.concluded', { status: conclusion.status });
  change.halt();
  return true;
}

/** Members are `<created_at> <run id>`. */
export const RUN_INDEX = 'runs';
export const runIndexMember = (run: Run): string => `${run.created_at} ${run.id}`;
/** Of any index whose members are a time and an id. */
export const idInMember = (member: string): string => member.split(' ')[1] as string;

export function teamIn(snapshot: Snapshot, name: string): Team {
  const team = snapshot.teams.find((each) => each.name === name);
  if (!team) throw new Error(`The run's snapshot has no team "${name}"`);
  return team;
}

export function agentIn(team: Team, name: string): Agent {
  const agent = team.agents.find((each) => each.name === name);
  if (!agent) throw new Error(`Team "${team.name}" has no agent "${name}"`);
  return agent;
}

/** Whether a human has yet to say if the team's `setup` may have the network. */
export const isSetupUndecided = ({ setup, sandbox }: Team): boolean =>
  Boolean(setup) && sandbox.setup_network === 'ask';

const CONVERSATION_KEY = /^conversation-[0-9a-f]{32}$/;
const RUN_KEY = /^run-[0-9a-f]+$/;

/** A conversation's runs, the latest first. */
export async function runsIn(bus: Bus, conversation: string, max: number, from?: string): Promise<Run[]> {
  const found: Run[] = [];
  // Callers name these, and any other key would not be a space's records.
  if (!CONVERSATION_KEY.test(conversation) || (from && !RUN_KEY.test(from))) return found;
  for (let id = from ?? (await bus.read.get(latestRuns(conversation))); id && found.length < max;) {
    const run = await bus.read.get(runs(id));
    if (run?.conversation_key !== conversation) break;
    found.push(run);
    id = run.previous ?? undefined;
  }
  return found;
}
