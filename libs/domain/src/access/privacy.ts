import { recordKind, type Bus } from '@convoke/bus';
import {
  hasRole,
  MANAGER_TEAM,
  reaches,
  SYSTEM,
  type Approval,
  type Principal,
  type Run,
} from '@convoke/contracts';
import { z } from 'zod';
import { appliedTeams, teamDefinition } from '../definitions/store';
import { currentId, personId, teamIdOfRun } from '../definitions/identity';
import { runs } from '../runs/runs';

/** What decides who may see a run. None of it changes once the run has begun. */
export type RunOwnership = Pick<
  Run,
  'requester' | 'team' | 'team_uid' | 'agent' | 'standalone' | 'group' | 'created_at'
>;

/** When a person last wrote in each group chat. */
export const groupsOf = (human: Principal) =>
  recordKind('groups', { owner: 'gateway', schema: () => z.record(z.string(), z.string()) })(
    SYSTEM,
    personId(human),
  );

export const reachesRun = (human: Principal, run: Pick<Run, 'team' | 'agent' | 'standalone'>): boolean =>
  reaches(human, run.team, run.standalone ? run.agent : null);

export const ownsRun = (human: Principal, { requester }: Pick<Run, 'requester'>): boolean =>
  personId(requester) === personId(human);

/**
 * The one rule of privacy. A run, and all that it holds, is for the administrators and, within their reach, for its
 * owner, for the group in whose chat it was asked, and for everyone if its team has `visibility: team`.
 * Their role says what they may do with it.
 */
export async function maySeeRun(bus: Bus, human: Principal, run: RunOwnership): Promise<boolean> {
  if (human.role === 'admin') return true;
  if (!reachesRun(human, run)) return false;
  return ownsRun(human, run) || (await isInGroup(bus, human, run)) || isOpenToTeam(bus, run);
}

/** Platforms do not tell who has left a group, so only a word in it since the run began shows that someone has not. */
async function isInGroup(bus: Bus, human: Principal, { group, created_at }: RunOwnership): Promise<boolean> {
  return group !== undefined && ((await bus.read.get(groupsOf(human)))?.[group] ?? '') >= created_at;
}

/** The team's present definition decides, so closing a team closes its earlier runs too. */
export async function isOpenToTeam(bus: Bus, run: Pick<Run, 'team' | 'team_uid'>): Promise<boolean> {
  const team = await teamDefinition(bus, run.team);
  return team?.visibility === 'team' && (await currentId(bus, team.name)) === teamIdOfRun(run);
}

/** Whether a team's approvals, or those of one of its workers, are within someone's reach. */
export const reachesApproval = (
  human: Principal,
  { team, agent, by_worker }: Pick<Approval, 'team' | 'agent' | 'by_worker'>,
): boolean => reaches(human, team, by_worker ? agent : null);

/** Whether its terms let someone decide an approval. With nobody named, they let any operator who reaches the agent. */
export function isApprover(human: Principal, approval: Approval): boolean {
  const { approvers } = approval.terms;
  const named =
    approvers.length === 0 || approvers.some((name) => name.toLowerCase() === human.name.toLowerCase());
  return named && hasRole(human, 'operator') && reachesApproval(human, approval);
}

/** A question is a part of its conversation, so it is put to nobody outside that, unless it names them. */
const isAsked = (human: Principal, approval: Approval) =>
  !approval.auto &&
  isApprover(human, approval) &&
  (approval.kind !== 'question' || approval.terms.approvers.length > 0);

/** Whether an approval is, or was, someone's business. */
export const isPartyTo = async (bus: Bus, human: Principal, approval: Approval): Promise<boolean> =>
  isAsked(human, approval) || seesItsRun(bus, human, approval);

/** In an open team, someone who reaches only one worker sees that worker's part. */
async function seesItsRun(bus: Bus, human: Principal, approval: Approval): Promise<boolean> {
  if (human.role === 'admin') return true;
  const run = reachesApproval(human, approval) ? await bus.read.get(runs(approval.run_id)) : undefined;
  return run !== undefined && ((await maySeeRun(bus, human, run)) || isOpenToTeam(bus, run));
}

/** An approver sees an action while it waits, and afterwards only if they had a part in the decision. */
export async function maySeeApproval(bus: Bus, human: Principal, approval: Approval): Promise<boolean> {
  const decided = approval.decisions.some(({ by, by_id }) => (by_id ?? by) === personId(human));
  if (decided && reachesApproval(human, approval)) return true;
  return approval.status === 'pending' ? isPartyTo(bus, human, approval) : seesItsRun(bus, human, approval);
}

const personAudience = (human: Principal) => `person:${personId(human)}`;
const groupAudience = (chat: string) => `group:${chat}`;
export const teamAudience = (id: string): string => `team:${id}`;

/** Who hears a run's answer: the group in which it was asked, or else its owner. */
export const askerOf = ({ requester, group }: Pick<Run, 'requester' | 'group'>): string =>
  group ? groupAudience(group) : personAudience(requester);

/** The names under which a run is listed. */
export const audiencesOfRun = (run: RunOwnership): string[] => [
  personAudience(run.requester),
  teamAudience(teamIdOfRun(run)),
  ...(run.group ? [groupAudience(run.group)] : []),
];

/** Every run that someone may see is listed under one of these. It says where to look, and `maySeeRun` decides. */
export async function audiencesOf(bus: Bus, human: Principal): Promise<string[] | 'all'> {
  if (human.role === 'admin') return 'all';
  const [teams, groups = {}] = await Promise.all([appliedTeams(bus), bus.read.get(groupsOf(human))]);
  const open = teams.filter(
    ({ name, visibility, agents }) =>
      visibility === 'team' &&
      agents.some((agent) => reaches(human, name, name === MANAGER_TEAM ? agent.name : null)),
  );
  return [
    personAudience(human),
    ...(await Promise.all(open.map(async ({ name }) => teamAudience(await currentId(bus, name))))),
    ...Object.keys(groups).map(groupAudience),
  ];
}
