import { expect, test } from '@jest/globals';
import { attach } from '../support/client';
import { takesHardCases } from './hard-cases.suite';
import { fixesAProject, keepsToTheRules } from './real-agent.suite';
import { inOrder, OPENCODE } from './real-agents';
import { startTeam } from './team';

for (const api of ['openai-compatible', 'openai-responses', 'anthropic'] as const)
  fixesAProject({ ...OPENCODE, api });
keepsToTheRules(OPENCODE);
takesHardCases(OPENCODE);

test('opencode does not ask about a line that only redirects, so its change waits for a human', async () => {
  const { api } = await startTeam(
    OPENCODE,
    { coder: inOrder(OPENCODE.shell('> kept.txt'), 'Done.') },
    { approvals: [{ tool: 'run_command' }] },
  );
  const id = await api.start('Work.', attach({ 'kept.txt': 'Kept' }));
  const approval = await api.pending(id);
  expect(approval.arguments).toMatchObject({ unasked: true, files: ['kept.txt'] });
  await api.decide(approval, 'reject');
  await api.ended(id);
  expect(await api.file(id, 'kept.txt')).toBe('Kept');
});
