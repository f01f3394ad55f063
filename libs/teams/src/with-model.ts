import type { Team } from '@convoke/contracts';

/** Puts every agent on one model. Fallbacks go too, or a failure would send the work to a model not asked for. */
export function withModel(team: Team, ref: string): Team {
  return {
    ...team,
    models: { ...team.models, default_model: ref },
    agents: team.agents.map((agent) => ({ ...agent, model: ref, fallback_models: [] })),
    teammates: team.teammates && { ...team.teammates, model: ref, fallback_models: [] },
  };
}
