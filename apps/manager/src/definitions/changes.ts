import { isDeepStrictEqual } from 'node:util';
import type { Change } from '@convoke/bus';
import { MANAGER_TEAM, Problem, type DefinitionChange, type Team } from '@convoke/contracts';
import { audit } from '@convoke/domain/access';
import {
  agentNamed,
  creatorOf,
  hashOfTeam,
  teamDefinition,
  teamDefinitions,
} from '@convoke/domain/definitions';
import { agentIn } from '@convoke/domain/runs';
import { freeNameOfEarlierTeam, freeNames } from './freed-names';

const same = (a: unknown, b: unknown) =>
  isDeepStrictEqual(JSON.parse(JSON.stringify(a ?? null)), JSON.parse(JSON.stringify(b)));
const taken = (name: string) =>
  new Problem('conflict', `The name "${name}" is taken by a team or a standalone worker. Choose another.`);

const createdIn = (teams: Team[]) =>
  teams
    .flatMap((team) => [team, ...team.agents])
    .flatMap(({ name, created_by }) => (created_by ? [name] : []));

/** Runs that have started keep the definitions that they started with. */
export async function changeDefinition(change: Change, by: string, wish: DefinitionChange): Promise<void> {
  if (wish.action === 'replace') return replace(change, by, wish);
  if (wish.action === 'assign_skill') return assignSkill(change, by, wish);
  if (wish.action === 'create_worker') {
    const { worker } = wish;
    const manager = (await change.get(teamDefinition(MANAGER_TEAM))) ?? wish.manager;
    const namesake = manager.agents.find(({ name }) => name.toLowerCase() === worker.name.toLowerCase());
    if (namesake && same(namesake, worker)) return;
    if (namesake) throw taken(worker.name);
    await store(change, { ...manager, agents: [...manager.agents, worker] });
    if (wish.creator) change.put(creatorOf(worker.name), wish.creator);
    return audit(change, by, 'worker.create', worker.name, { allowed_tools: worker.allowed_tools });
  }
  const { team } = wish;
  const earlier = await change.get(teamDefinition(team.name));
  if (same(earlier, team)) return;
  if (earlier) throw taken(team.name);
  await store(change, team);
  if (wish.creator) change.put(creatorOf(team.name), wish.creator);
  audit(change, by, 'team.create', team.name, {
    agents: team.agents.map(({ name }) => name),
  });
}

/** A name can pass between a team and a standalone worker, so deletions come first and the Manager's team next. */
async function replace(
  change: Change,
  by: string,
  { teams, audit: { action, subject } }: DefinitionChange & { action: 'replace' },
): Promise<void> {
  const rank = ({ name, team }: (typeof teams)[number]) => (team ? (name === MANAGER_TEAM ? 1 : 2) : 0);
  const attempts = new Set<string | undefined>([undefined]);
  const replaced: Team[] = [];
  for (const { name, before } of teams) {
    const current = await change.get(teamDefinition(name));
    if (hashOfTeam(current) !== before)
      throw new Problem('overloaded', `Team "${name}" is being changed by someone else. Try again.`);
    if (current) replaced.push(current);
    for (const { summoning } of current?.agents ?? []) attempts.add(summoning?.attempt);
  }
  for (const { name, team } of teams.toSorted((a, b) => rank(a) - rank(b))) {
    if (team) await store(change, team);
    else change.delete(teamDefinition(name));
    for (const { id, summoning } of team?.agents ?? [])
      if (id && summoning && !attempts.has(summoning.attempt))
        change.emit('agent.summon_requested', { agent: id, attempt: summoning.attempt });
  }
  const stillCreated = createdIn(teams.flatMap(({ team }) => team ?? []));
  for (const name of createdIn(replaced)) if (!stillCreated.includes(name)) change.delete(creatorOf(name));
  // Deleting the Manager's team puts the built-in one in its place.
  const deleted = teams.filter(
    ({ name, team }) => !team || (action === 'team.delete' && subject.toLowerCase() === name),
  );
  await freeNames(
    change,
    replaced,
    teams.flatMap(({ team }) => team ?? []),
    deleted.map(({ name }) => name),
  );
  audit(change, by, action, subject);
}

async function assignSkill(
  change: Change,
  by: string,
  { agent: name, team: teamName, skill }: DefinitionChange & { action: 'assign_skill' },
): Promise<void> {
  const found = agentNamed(await change.peekAll(teamDefinitions), name, teamName);
  const team = await change.require(teamDefinition(found.team.name));
  const agent = agentIn(team, found.agent.name);
  if (agent.required_skills.some((each) => each.toLowerCase() === skill)) return;
  agent.required_skills.push(skill);
  change.put(teamDefinition(team.name), team);
  audit(change, by, 'skill.assign', skill, { team: team.name, agent: agent.name });
}

/** The Manager addresses teams and standalone workers by name alone, so no two may share one. */
async function store(change: Change, team: Team): Promise<void> {
  if (team.name === MANAGER_TEAM) {
    for (const { name } of team.agents)
      if (name.toLowerCase() !== MANAGER_TEAM && (await change.get(teamDefinition(name)))) throw taken(name);
  } else {
    const standalone = (await change.get(teamDefinition(MANAGER_TEAM)))?.agents ?? [];
    if (standalone.some(({ name }) => name.toLowerCase() === team.name.toLowerCase())) throw taken(team.name);
  }
  await freeNameOfEarlierTeam(change, team.name);
  change.put(teamDefinition(team.name), team);
}
