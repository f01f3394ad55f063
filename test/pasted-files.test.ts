// The model plays a script, so this proves the reading of files and not the answers.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describeSkill } from '@convoke/skills';
import { expect, test } from '@jest/globals';
import { TOKEN } from './support/client';
import { Terminal } from './support/command';
import { Stack } from './support/stack';

/** As it comes out of a chat on an old Mac. */
const pasted = (text: string) =>
  `\`\`\`yaml\n${text}\`\`\`\n`.replaceAll(' ', '\u00A0').replaceAll('\n', '\r');

test('pasted resources, teams and evaluation files are read, and a case can be named in any script', async () => {
  const { api } = await Stack.start([], { solo: ['Done.'] });
  const name = 'Café, 報告 1/2';
  const terminal = new Terminal(
    {
      'worker.yaml': pasted('apiVersion: agentteams.io/v1beta1\nkind: Worker\nmetadata:\n  name: alice\n'),
      'team.yaml': pasted('name: team\nagents:\n  - name: solo\n'),
      'tasks.yaml': pasted(
        `team: team.yaml\ntasks:\n  - name: ${name.normalize('NFD')}\n    task: Say so.\n    check: grep Done "$ANSWER"\n`,
      ),
    },
    { CONVOKE_URL: api.url, CONVOKE_TOKEN: TOKEN },
  );
  expect(await terminal.run(['apply', '-f', 'worker.yaml', '-f', 'team.yaml'])).toMatchObject({
    exitCode: 0,
  });
  expect(await api.get('/v1/agents/alice')).toMatchObject({ agent_key: 'alice' });

  const { stderr } = await terminal.run([
    'eval',
    'tasks.yaml',
    '-k1',
    '--arms=team',
    '--tasks',
    name,
    '--out=out',
  ]);
  expect(stderr).toContain(`1/1 pass ${name}`);
  expect(readdirSync(join(terminal.folder, 'out/transcripts'))).toEqual([
    expect.stringMatching(/^Café_報告_1_2\./),
  ]);
});

test.each([
  ['SKILL.md', '--- \nname: tidy\ndescription: Tidies up.\nmetadata:\n  version: 1.2\n---\nDo it.\n'],
  ['skill.yaml', 'name: tidy\ndescription: Tidies up.\nmetadata:\n  version: 1.2\n'],
])('a pasted %s is read', (file, text) => {
  const content = { bytes: Buffer.from(pasted(text)), executable: false };
  expect(describeSkill(new Map([file, 'prompt.md'].map((path) => [path, content])))).toMatchObject({
    name: 'tidy',
    description: 'Tidies up.',
    version: '1.2.0',
  });
});
