import type { Change } from '@convoke/bus';
import { channelsOf, MANAGER_TEAM, Problem, teamSchema, type Team } from '@convoke/contracts';
import { canonical, isSameName, parsed, type Definitions, type Draft } from '@convoke/domain/definitions';
import { PRESET_NAMES } from '@convoke/models';
import { checkTeam, requireAcpEnforceable, withModels } from '@convoke/teams';
import { checkSkills } from './skill-checks';

export const taken = (name: string): Problem =>
  new Problem('conflict', `The name "${name}" is taken by a team or a standalone worker. Choose another.`);

/** Refuses a definition as it is made. Only what has changed is looked at, so a stored fault blocks no other edit. */
export async function checkDraft(change: Change, before: Definitions, draft: Draft): Promise<void> {
  const { all } = draft;
  for (const record of draft.teams) {
    const team = draft.compose(record);
    const stored = before.records.teams.get(record.id);
    const earlier = stored && before.compose(stored);
    if (canonical(team) === canonical(earlier)) continue;
    parsed(teamSchema, team, `Team "${team.name}"`);
    checkTeam(withoutScripts(team), { modelOverridden: true });
    checkNames(team, earlier, all);
    checkChannels(team, earlier, draft);
    checkModels(team, earlier, before, all);
    checkOutsideModels(team, earlier, all);
  }
  await checkSkills(change, before, draft);
}

/** A script was checked as it was written, and may go on naming an agent that has left. */
function withoutScripts(team: Team): Team {
  const providers = Object.entries(team.models.providers).map(
    ([name, provider]) => [name, { ...provider, script: provider.script && {} }] as const,
  );
  return { ...team, models: { ...team.models, providers: Object.fromEntries(providers) } };
}

/** The Manager addresses teams and standalone workers by name alone, so no two may share one. */
function checkNames(team: Team, earlier: Team | undefined, [manager, ...teams]: Team[]): void {
  const isManagers = team.name === MANAGER_TEAM;
  const added = isManagers
    ? team.agents.filter(({ name }) => !earlier?.agents.some((each) => each.name === name))
    : [team].filter(() => !earlier);
  const rivals = isManagers ? teams : (manager?.agents ?? []);
  const clash = added.find(({ name }) => rivals.some((each) => isSameName(each.name, name)));
  if (clash) throw taken(clash.name);
}

function checkChannels(team: Team, earlier: Team | undefined, draft: Draft): void {
  const others = [
    ...draft.records.channels.values(),
    ...draft.all.filter(({ name }) => name !== team.name).flatMap(channelsOf),
  ];
  const had = earlier ? channelsOf(earlier) : [];
  for (const { name } of channelsOf(team)) {
    const namesake = others.find((each) => isSameName(each.name, name));
    if (namesake && !had.some((each) => isSameName(each.name, name)))
      throw new Problem(
        'conflict',
        `There already is a channel "${namesake.name}". Give the one of team "${team.name}" another name.`,
      );
  }
}

/** With the providers that are lent to it. A default model that comes from the environment is checked as a run starts. */
function checkOutsideModels(team: Team, earlier: Team | undefined, all: Team[]): void {
  const equipped = withModels(team, all, {});
  for (const [index, agent] of team.agents.entries()) {
    const isAsBefore = earlier?.agents.some((each) => canonical(each) === canonical(agent));
    if (agent.acp && !isAsBefore && (agent.model ?? team.models.default_model))
      requireAcpEnforceable(equipped, equipped.agents[index] ?? agent, { env: {} });
  }
}

/** An agent that only becomes standalone keeps its model, or a team with its provider could never be deleted. */
function checkModels(team: Team, earlier: Team | undefined, before: Definitions, all: Team[]): void {
  if (team.created_by) return;
  const providers = [...Object.keys(withModels(team, all, {}).models.providers), ...PRESET_NAMES];
  const had = (team.name === MANAGER_TEAM ? before.all : earlier ? [earlier] : []).flatMap(
    ({ agents }) => agents,
  );
  for (const { name, a2a, model } of team.agents) {
    if (!model || a2a || had.some((each) => each.name === name && each.model === model)) continue;
    const [provider = '', wireName] = model.trim().split('/');
    if (wireName && providers.some((each) => isSameName(each, provider))) continue;
    const cause = wireName ? `Its team has no provider "${provider}"` : 'That names no provider';
    throw new Problem(
      'invalid',
      `${name} cannot use "${model}". ${cause}. Write provider/model, with one of: ${[...new Set(providers)].join(', ')}.`,
    );
  }
}
