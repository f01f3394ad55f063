import { Problem, type Team } from '@convoke/contracts';
import { resolveModel, unpricedCap } from '@convoke/models';
import { variableIn } from '@convoke/secrets';
import type { Path } from './places';
import { fault, warn, type Remark } from './remarks';

function moneyCapIn(budget: Team['budget'] = {}): Path | undefined {
  if (budget.max_cost_usd) return ['budget', 'max_cost_usd'];
  const period = (['daily', 'monthly'] as const).find((each) => budget[each]?.max_cost_usd);
  return period && ['budget', period, 'max_cost_usd'];
}

function modelsNamedIn({ agents, teammates, models }: Team): Set<string> {
  const callers = [...agents.filter(({ a2a }) => !a2a), ...(teammates?.model ? [teammates] : [])];
  return new Set(
    callers.flatMap(({ model = models.default_model, fallback_models }) =>
      model ? [model, ...fallback_models] : fallback_models,
    ),
  );
}

/**
 * Finds the models whose calls a team's or an agent's cap on money could not count. It is only a warning where the services may know
 * more than `env` and the team show: the Manager can lend a provider with a price, and Ollama's address makes one free.
 */
export async function checkPrices(team: Team, env: NodeJS.ProcessEnv): Promise<Remark[]> {
  const capped = (cap: Path | undefined, callers: Team) =>
    cap ? [...modelsNamedIn(callers)].map((ref) => ({ cap, ref })) : [];
  const ofAgents = team.agents.flatMap((agent, index) => {
    const cap = moneyCapIn(agent.budget);
    return capped(cap && ['agents', index, ...cap], { ...team, agents: [agent], teammates: undefined });
  });
  const { providers } = team.models;
  const remarks: Remark[] = [];
  for (const { cap, ref } of [...capped(moneyCapIn(team.budget), team), ...ofAgents]) {
    // A model that cannot be resolved is another check's fault.
    const spec = await resolveModel(ref, providers, env).catch((error: unknown) => {
      if (!(error instanceof Problem)) throw error;
    });
    if (!spec || spec.price) continue;
    const variable = variableIn(spec.provider.base_url);
    const isCertain = Object.hasOwn(providers, spec.providerName) && (!variable || env[variable]);
    remarks.push((isCertain ? fault : warn)(cap, unpricedCap(ref)));
  }
  return remarks;
}

/** For a team with all its models and lent providers, where the services run. */
export async function requirePrices(team: Team, env: NodeJS.ProcessEnv): Promise<void> {
  const [first] = await checkPrices(team, env);
  if (first) throw new Problem('invalid', first.message);
}
