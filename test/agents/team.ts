import type { Script } from '@convoke/testing';
import { delegate, echo } from '../support/plays';
import { LEAD, Stack, teamOf, type StackOptions } from '../support/stack';
import { modelsFor, workerFor, type RealAgent } from './real-agents';

export const KEY = 'sk-the-real-key-0123456789';

/** A Convoke lead that delegates to `coder`, and answers with what it hears. */
export function startTeam(
  agent: RealAgent,
  script: Script,
  team: object = {},
  { env, ...options }: StackOptions = {},
) {
  const members = ['coder', 'judge'].map((name) => ({ name, ...workerFor(agent) }));
  return Stack.start(
    teamOf([LEAD, ...members], { models: modelsFor(agent), ...team }),
    { lead: [delegate('coder'), echo], ...script },
    { outsideAgents: true, key: KEY, env: { VLLM_API_KEY: KEY, ...env }, ...options },
  );
}
