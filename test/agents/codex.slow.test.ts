import { expect, test } from '@jest/globals';
import { attach } from '../support/client';
import { echo } from '../support/plays';
import { LEAD } from '../support/stack';
import { takesHardCases } from './hard-cases.suite';
import { fixesAProject } from './real-agent.suite';
import { CODEX, CODEX_ON_OTHER_MODEL, inOrder, workerFor } from './real-agents';
import { startTeam } from './team';

fixesAProject(CODEX_ON_OTHER_MODEL);
takesHardCases(CODEX);

test("codex, which reads with its shell, uses Convoke's file tools when it may run no command", async () => {
  const agent = CODEX_ON_OTHER_MODEL;
  const { api } = await startTeam(
    agent,
    {
      coder: inOrder(
        agent.bridge('write_file', { path: 'new.txt', content: 'New' }),
        agent.bridge('read_file', { path: 'old.txt' }),
        echo,
      ),
    },
    { agents: [LEAD, { name: 'coder', ...workerFor(agent), allowed_tools: [] }] },
  );
  const run = await api.finish('Work.', attach({ 'old.txt': 'Ancient words' }));
  expect(run.answer).toContain('Ancient words');
  expect(await api.file(run.id, 'new.txt')).toBe('New');
});
