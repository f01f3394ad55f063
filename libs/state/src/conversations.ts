import { createHash } from 'node:crypto';
import { recordKind } from '@convoke/bus';
import type { Team } from '@convoke/contracts';

const digest = (...parts: string[]) =>
  createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32);

/** The space of one caller's conversation with one top agent. Two callers who choose one name never meet. */
export const conversationKey = (caller: string, team: string, agent: string, name: string): string =>
  `conversation-${digest(caller, team, agent, name)}`;

/** The space of what a team shares across conversations: files, memory and spend. */
export const teamKey = (team: string): string => `team-${digest(team)}`;

/** The conversation's latest run, moved by the gateway as it accepts a request. */
export const latestRuns = recordKind<string>('latest-run');

/** Where a run's new blobs go: under the team, and under the conversation unless the team shares its workspace. */
export const blobPrefix = (team: Team, conversation: string): string =>
  `${teamKey(team.name)}/${team.workspace.scope === 'shared' ? 'shared' : conversation}`;

/** Present while a conversation is being deleted, when it takes no request. */
export const deletions = recordKind<true>('deletion');
