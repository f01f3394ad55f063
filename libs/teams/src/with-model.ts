import { leadOf, MANAGER_TEAM, type Team } from '@convoke/contracts';
import { SCRIPTED_MODEL } from '@convoke/models';

/** Puts every agent on one model. Fallbacks go too, or a failure would send the work to a model not asked for. */
export function withModel(team: Team, ref: string): Team {
  return {
    ...team,
    models: { ...team.models, default_model: ref },
    agents: team.agents.map((agent) => ({ ...agent, model: ref, fallback_models: [] })),
    teammates: team.teammates && { ...team.teammates, model: ref, fallback_models: [] },
  };
}

const OPENAI_DEFAULT = 'openai/gpt-4.1-mini';

/**
 * Gives every agent a model. Any team can use the Manager's providers and its default model. The Manager's agents,
 * and teams made of them or by it, can also use every applied team's providers.
 */
export function withModels(team: Team, applied: Team[], env: NodeJS.ProcessEnv, override?: string): Team {
  const manager = applied.find(({ name }) => name === MANAGER_TEAM);
  const others =
    team.name === MANAGER_TEAM || team.id || team.created_by
      ? applied.filter((each) => each !== manager)
      : [];
  const lenders = [...others.toReversed(), ...(manager ? [manager] : []), team];
  const providers = Object.fromEntries(lenders.flatMap(({ models }) => Object.entries(models.providers)));
  // A team of standalone agents has no file to name a search engine in.
  const web = team.id && !team.web.search && manager ? { ...team.web, search: manager.web.search } : team.web;
  const equipped = { ...team, models: { ...team.models, providers }, web };
  if (override) return withModel(equipped, override);
  const model =
    team.models.default_model ??
    manager?.models.default_model ??
    (env.CONVOKE_MODEL?.trim() ||
      others.map((lender) => leadOf(lender).model ?? lender.models.default_model).find(Boolean)) ??
    (env.OPENAI_API_KEY ? OPENAI_DEFAULT : SCRIPTED_MODEL);
  return { ...equipped, agents: team.agents.map((agent) => ({ ...agent, model: agent.model ?? model })) };
}
