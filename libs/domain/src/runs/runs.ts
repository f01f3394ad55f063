import { Bus, recordKind, type Change } from '@convoke/bus';
import type { Agent, EndedRunStatus, Run, Snapshot, Team } from '@convoke/contracts';
import { latestRuns } from '../conversations/conversations';

/** Made by the gateway when it accepts a request, and the manager's from then on. */
export const runs = recordKind<Run>('run');
export const snapshots = recordKind<Snapshot>('snapshot');

export interface Conclusion {
  status: EndedRunStatus;
  answer: string | null;
  reason: string | null;
}

/** Written once, by whoever first decides how the run ends. Nothing starts, and no message is taken, after it. */
export const conclusions = recordKind<Conclusion>('conclusion');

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
