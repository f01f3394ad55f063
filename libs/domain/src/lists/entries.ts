import type { Stored } from '@convoke/bus';
import {
  hasEnded,
  type Approval,
  type Principal,
  type Run,
  type RunStatus,
  type TaskStatus,
} from '@convoke/contracts';
import { sha256 } from '@convoke/workspace';
import { z } from 'zod';
import { audiencesOfRun, teamAudience } from '../access/privacy';
import { approvalIndexMember } from '../approvals/approvals';
import { markOf } from '../board/tasks';
import { personId, teamIdOfRun } from '../definitions/identity';
import { runIndexMember } from '../runs/runs';

/**
 * Each item of a list is in one index for each audience that may look for it. An audience has an index for each
 * facet, and a catalogue of its facets. A page merges the indexes whose facets fit its filter and its reader.
 */
export type ListName = 'runs' | 'tasks' | 'approvals' | 'conversations' | 'inbox';

/** All that a filter or someone's reach can ask of an item. Teams' ids are in lower case. */
export interface Facet {
  state: string;
  /** Whom its run addressed. Those who may see everything need none of the rest. */
  run?: Pick<Run, 'team' | 'agent' | 'standalone'> & { team_id: string };
  /** The ids of the teams on whose boards a task is. */
  boards?: string[];
  approval?: Pick<Approval, 'team' | 'agent' | 'by_worker'>;
}

export interface ListEntry {
  index: string;
  member: string;
  /** The catalogue that names the index, and how. */
  catalogue?: { index: string; member: string };
}

/** What a run's entries depend on, beside its own record. */
export const tallySchema = () =>
  z.object({
    pending_approvals: z.number(),
    troubles: z.number(),
    /** How many of its tasks there are of each `taskKind`. */
    tasks: z.record(z.string(), z.number()),
  });
export type Tally = Stored<typeof tallySchema>;

export const EVERYONE = 'all';
/** A running run with a pending approval. It is `waiting_approval` only while nothing else happens in it. */
export const ASKING = 'asking';
/** The same with a trouble, for which it counts as `running`. */
export const ASKING_IN_TROUBLE = 'asking-in-trouble';
/** Members are the ids of the runs that are `ASKING`. */
export const ASKING_INDEX = 'asking-runs';
/** Members are `<key> <created_at> <run id>`, for each key below. */
export const LOOKUP_INDEX = 'run-lookup';

export const conversationLookup = (owner: Principal, name: string, live = false): string =>
  sha256(JSON.stringify([personId(owner), name, live])).slice(0, 16);
/** For the runs whose tasks' ids carry this mark. */
export const markLookup = (mark: string): string => `mark-${mark}`;

export const catalogueOf = (list: ListName, audience: string): string =>
  `${list}:${JSON.stringify(audience)}`;
export const indexOfFacet = (catalogue: string, facet: string): string => `${catalogue}:${facet}`;

export const boardAudience = (teamId: string): string => teamAudience(teamId.toLowerCase());
/** With no name, for whoever may approve. */
export const approverAudience = (name = ''): string => `approver:${name.toLowerCase()}`;
export const deciderAudience = (id: string): string => `decider:${id}`;

export const taskKind = (status: TaskStatus, boards: string[]): string =>
  JSON.stringify([status, ...new Set(boards.map((id) => id.toLowerCase()).sort())]);

function audiences(run: Run): string[] {
  const team = teamIdOfRun(run);
  return audiencesOfRun(run).map((each) => (each === teamAudience(team) ? boardAudience(team) : each));
}

function entries(list: ListName, run: Run, member: string, facet: Facet, within: string[]): ListEntry[] {
  const { team, agent, standalone } = run;
  const whole: Facet = {
    ...facet,
    run: { team, agent, standalone, team_id: teamIdOfRun(run).toLowerCase() },
  };
  return [EVERYONE, ...new Set(within)].map((audience) => {
    const name = JSON.stringify(audience === EVERYONE ? { state: facet.state } : whole);
    const catalogue = catalogueOf(list, audience);
    return { index: indexOfFacet(catalogue, name), member, catalogue: { index: catalogue, member: name } };
  });
}

export function listStateOf({ status }: Run, tally: Tally): string {
  if (status !== 'running' || tally.pending_approvals === 0) return status;
  return tally.troubles > 0 ? ASKING_IN_TROUBLE : ASKING;
}

export type InboxState = 'waiting' | 'failed';

export const hasFailed = ({ status }: { status: RunStatus }): boolean =>
  status === 'failed' || status === 'completed_with_failures';

/** It names the end, so a run that is retried and fails again is another member. */
export const failureMember = ({ ended_at, id }: Run): string => `${ended_at} ${id}`;

export function inboxStateOf(run: Run, tally: Tally): InboxState | undefined {
  if (hasEnded(run.status)) return hasFailed(run) ? 'failed' : undefined;
  return run.status === 'paused' || tally.troubles > 0 ? 'waiting' : undefined;
}

function entriesOfInbox(run: Run, tally: Tally): ListEntry[] {
  const state = inboxStateOf(run, tally);
  const member = state === 'failed' ? failureMember(run) : runIndexMember(run);
  return state ? entries('inbox', run, member, { state }, audiences(run)) : [];
}

export function entriesOfRunItself(run: Run, tally: Tally): ListEntry[] {
  const member = runIndexMember(run);
  const state = listStateOf(run, tally);
  const lookups = [
    conversationLookup(run.requester, run.conversation),
    ...(hasEnded(run.status) ? [] : [conversationLookup(run.requester, run.conversation, true)]),
  ];
  return [
    ...entries('runs', run, member, { state }, audiences(run)),
    ...entriesOfInbox(run, tally),
    ...lookups.map((key) => ({ index: LOOKUP_INDEX, member: `${key} ${member}` })),
    ...(state === ASKING ? [{ index: ASKING_INDEX, member: run.id }] : []),
  ];
}

/** A list of tasks pages by runs, so a run stands in it for all its tasks of one kind. `withMark` is for having any. */
export function entriesOfTasks(run: Run, kinds: string[], withMark: boolean): ListEntry[] {
  const member = runIndexMember(run);
  return [
    ...kinds.flatMap((kind) => {
      const [state, ...boards] = JSON.parse(kind) as [TaskStatus, ...string[]];
      return entries('tasks', run, member, { state, boards }, [
        ...audiences(run),
        ...boards.map(boardAudience),
      ]);
    }),
    ...(withMark ? [{ index: LOOKUP_INDEX, member: `${markLookup(markOf(run.id))} ${member}` }] : []),
  ];
}

export function entriesOfRun(run: Run, tally: Tally): ListEntry[] {
  const kinds = Object.keys(tally.tasks);
  return [...entriesOfRunItself(run, tally), ...entriesOfTasks(run, kinds, kinds.length > 0)];
}

/** A conversation is listed by its latest run. */
export const entriesOfConversation = (latest: Run): ListEntry[] =>
  entries('conversations', latest, runIndexMember(latest), { state: '' }, audiences(latest));

/** Its audiences cover everyone whom `maySeeApproval` lets see it. */
export function entriesOfApproval(run: Run, approval: Approval): ListEntry[] {
  const { team, agent, by_worker, status, terms, kind, decisions } = approval;
  const anyone = terms.approvers.length === 0 && kind !== 'question' ? [approverAudience()] : [];
  const facet = { state: status, approval: { team, agent, by_worker } };
  return entries('approvals', run, approvalIndexMember(approval), facet, [
    ...audiences(run),
    ...(status === 'pending' ? [...anyone, ...terms.approvers.map((name) => approverAudience(name))] : []),
    ...(approval.auto ? [] : decisions.map(({ by, by_id }) => deciderAudience(by_id ?? by))),
  ]);
}
