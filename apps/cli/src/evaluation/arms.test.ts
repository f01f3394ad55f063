import { teamSchema } from '@convoke/contracts';
import { expect, test } from '@jest/globals';
import { teamFor } from './arms';
import type { EvalTask } from './suite';

test.each([
  [[false, false], false],
  [[false, 'ask'], 'ask'],
  [['ask', true], true],
])('the solo agent has as much of the network as any worker: %j gives %j', (grants, expected) => {
  const workers = grants.map((network, index) => ({ name: `worker-${index}`, network }));
  const team = teamSchema.parse({ name: 'team', agents: [{ name: 'lead', role: 'lead' }, ...workers] });
  expect(teamFor({ team } as EvalTask, 'solo').agents).toMatchObject([{ network: expected }]);
});

test("the solo agent is the team's outside agent on its own model, if there is only one kind", () => {
  const soloOf = (...workers: object[]) => {
    const team = teamSchema.parse({ name: 'team', agents: [{ name: 'lead', role: 'lead' }, ...workers] });
    return teamFor({ team } as EvalTask, 'solo').agents;
  };
  const coder = { name: 'coder', acp: 'codex', model: 'openai/a' };
  expect(soloOf({ name: 'reviewer' }, coder)).toMatchObject([{ acp: 'codex', model: 'openai/a' }]);
  expect(() => soloOf(coder, { name: 'other', acp: 'claude' })).toThrow(/different outside agents/);
});
