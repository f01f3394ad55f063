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
