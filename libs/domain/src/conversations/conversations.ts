import { createHash } from 'node:crypto';
import { recordKind, type Bus } from '@convoke/bus';
import { MANAGER_TEAM, type Principal, type Team } from '@convoke/contracts';
import { z } from 'zod';
import { nextWorkerIds, personId, teamId } from '../definitions/identity';

const digest = (...parts: string[]) =>
  createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32);

/** The space of one caller's conversation with one top agent. Two callers who choose one name never meet. */
export async function conversationKey(
  bus: Bus,
  caller: Principal,
  team: Team,
  agent: string,
  name: string,
): Promise<string> {
  const workerId = team.name === MANAGER_TEAM ? await bus.read.get(nextWorkerIds(agent)) : undefined;
  return `conversation-${digest(personId(caller), teamId(team), workerId ?? agent, name)}`;
}

/** The space of what a team shares across conversations: files, memory and spend. */
export const teamKey = (team: Pick<Team, 'name' | 'uid'>): string => `team-${digest(teamId(team))}`;

/** The conversation's latest run, moved by the gateway as it accepts a request. */
export const latestRuns = recordKind('latest-run', {
  owner: 'gateway',
  schema: () => z.string(),
  exceptions: [
    {
      by: 'team-leader',
      may: 'write it anew for a retry, so that readers look again',
      when: ({ before, after }) => before === after,
    },
  ],
});

/** Where a run's new blobs go, so that they are deleted with its conversation. */
export const blobPrefix = (team: Team, conversation: string): string => `${teamKey(team)}/${conversation}`;

/** Where copies go of the files that a team with a shared workspace keeps. */
export const sharedBlobPrefix = (team: Team): string => `${teamKey(team)}/shared`;

/** Present while a conversation is being deleted, when it takes no request. */
export const deletions = recordKind('deletion', { owner: 'manager', schema: () => z.literal(true) });
