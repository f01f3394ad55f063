// The models play scripts, so these tests prove the runtime and not the answers.
import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Skill } from '@convoke/contracts';
import { readSkillAt, writeZip } from '@convoke/skills';
import { call, latch, tempFolder, tempRepository, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { attach, Client, TOKEN } from './support/client';
import { Terminal } from './support/command';
import { after, delegate, echo, shell, write } from './support/plays';
import { fakeModel, runner, Stack, teamOf } from './support/stack';

const skill = (name: string, fields = '', body = 'Do it well.') =>
  `---\nname: ${name}\ndescription: About ${name}.\n${fields}\n---\n${body}\n`;
const load = (name: string, file?: string) => call('load_skill', { name, file });
const zipOf = async (files: Record<string, string>) => writeZip(await readSkillAt(tempFolder(files)));
const holder = (...required_skills: string[]) => runner('solo', { required_skills });

async function upload(api: Client, text: string, query = '') {
  const response = await fetch(`${api.url}/v1/skills${query}`, {
    method: 'POST',
    headers: { Authorization: `Bearer ${TOKEN}`, 'Content-Type': 'application/zip' },
    body: await zipOf({ 'SKILL.md': text }),
  });
  return (await response.json()) as Skill & { detail: string };
}

test("the Manager installs an attached ZIP on a worker, whose report has an id that only the skill's file holds", async () => {
  const ruleset = `rules/${randomUUID()}`;
  const zip = await zipOf({
    'bilingual-doc-review/SKILL.md': skill(
      'bilingual-doc-review',
      '',
      'Read references/checklist.md, and report its ruleset ID first.',
    ),
    'bilingual-doc-review/references/checklist.md': `Ruleset ID: ${ruleset}\n`,
  });
  const { api, model } = await Stack.start(
    teamOf([{ name: 'manager', role: 'manager' }, 'doc-reviewer'], { name: 'manager' }),
    {
      manager: ({ step, task }) => {
        const steps = [
          ...(task.startsWith('Install')
            ? [call('install_skill', { path: 'skill.zip', agent: 'doc-reviewer' })]
            : []),
          delegate('doc-reviewer'),
        ];
        return steps[step] ?? 'Done.';
      },
      'doc-reviewer': [
        load('bilingual-doc-review'),
        load('bilingual-doc-review', 'references/checklist.md'),
        ({ news }) => write('bilingual-review-report.md', news),
        'Reported.',
      ],
    },
  );
  const attachments = [{ path: 'skill.zip', content: zip.toString('base64'), encoding: 'base64' as const }];
  const first = await api.finish('Install it, and review.', { team: undefined, attachments });
  expect(await api.file(first.id, 'bilingual-review-report.md')).toContain(ruleset);
  const asked = model.of('doc-reviewer');
  expect(asked.map(({ body }) => JSON.stringify(body).includes(ruleset))).toEqual([false, false, true, true]);
  expect(asked[0]?.all).toContain('- bilingual-doc-review: About bilingual-doc-review.');
  expect(asked[0]?.all).not.toContain('checklist');

  const later = await api.finish('Review again.', { team: undefined });
  expect(await api.file(later.id, 'bilingual-review-report.md')).toContain(ruleset);
});

test('a bundled skill is installed before the run, and its script runs in the sandbox and cannot be changed', async () => {
  const { api } = await Stack.start(teamOf([holder('log-triage')]), {
    solo: [
      [shell('node $SKILLS/log-triage/scripts/patterns.mjs app.log; touch $SKILLS/x'), load('github')],
      echo,
    ],
  });
  const { answer } = await api.finish('Look.', attach({ 'app.log': 'user 17 ok\nuser 9 ok\ndisk full\n' }));
  expect(answer).toMatch(
    /1x, lines 3 to 3: disk full\n2x, lines 1 to 2: user # ok\n.*Read-only[^]*You have no skill "github"/,
  );
});

test('a version never changes, a range takes the newest that fits, and an update leaves a running task alone', async () => {
  const updated = latch();
  const { api, model } = await Stack.start(
    teamOf([holder('kit')], { skills: [{ name: 'kit', version: '^1' }] }),
    {
      solo: [after(updated.opened, load('kit')), echo],
    },
  );
  await upload(api, skill('kit', 'version: 1.0.0', 'First'));
  await upload(api, skill('kit', 'version: 2.0.0', 'Too new'));
  expect((await upload(api, skill('kit', 'version: 1.0.0', 'Other'))).detail).toContain(
    'a version never changes',
  );
  const running = await api.start();
  await until('it thinks', () => model.requests.length > 0);
  await upload(api, skill('kit', 'version: 1.1.0', 'Second'));
  updated.open();
  expect((await api.ended(running)).answer).toContain('First');
  expect((await api.finish()).answer).toContain('Second');
});

test('dependencies come too, in one version that suits all, and a clash or a missing skill fails the run with its cause', async () => {
  const stack = await Stack.start(teamOf([holder('top', 'base')]), { solo: [load('base'), echo] });
  const { api } = stack;
  expect((await api.finish()).reason).toMatch(/Skill "top" cannot be installed: it is not installed/);
  for (const version of ['1.0.0', '2.0.0'])
    await upload(api, skill('base', `version: ${version}`, `Base ${version}`));
  await upload(api, skill('top', 'dependencies: [{name: base, version: ^1}]'));
  expect((await api.finish()).answer).toContain('Base 1.0.0');
  await stack.apply(teamOf([holder('top')], { skills: [{ name: 'base', version: '^2' }] }));
  expect(await api.finish()).toMatchObject({
    status: 'failed',
    reason: expect.stringContaining('Skill "base"'),
  });
});

test('a skill from git needs the policy and an approval, and what was approved is what is installed', async () => {
  const source = await tempRepository({
    'skills/kit/SKILL.md': skill('kit', '', 'As approved'),
    'skills/other/SKILL.md': skill('other'),
  });
  const teamWith = (policies: object, url = source.folder) =>
    teamOf([holder('kit')], {
      policies,
      skills: [{ name: 'kit', source: { type: 'git', url, ref: 'main' } }],
    });
  const stack = await Stack.start(teamWith({}), { solo: [load('kit'), echo] });
  const { api, model } = stack;
  expect((await api.finish()).reason).toContain('allow_external_skill_install');

  const guarded = { allow_external_skill_install: true, require_approval_for_external_skills: true };
  await stack.apply(teamWith(guarded, `${source.folder}-gone`));
  expect((await api.finish()).reason).toMatch(/cannot be installed from .*-gone main: git fetch failed/);
  await stack.apply(teamWith(guarded));
  const refused = await api.start();
  await api.decide(await api.pending(refused), 'reject');
  expect((await api.ended(refused)).status).toBe('rejected');

  const id = await api.start();
  const approval = await api.pending(id);
  expect((await api.settled(id)).status).toBe('waiting_approval');
  expect([model.requests, await api.get('/v1/skills')]).toEqual([[], { skills: [], next_cursor: null }]);
  await writeFile(join(source.folder, 'skills/kit/SKILL.md'), skill('kit', '', 'Swapped'));
  await source.commit();
  await api.decide(approval);
  expect((await api.ended(id)).answer).toContain('As approved');
  expect(await api.get('/v1/skills/kit')).toMatchObject({ sha256: approval.arguments.sha256 });
});

test("a skill and its dependency install from another Convoke's registry, with its token", async () => {
  const [theirs, ours] = await Promise.all([Stack.start([], {}), Stack.start([], {})]);
  await upload(theirs.api, skill('base'));
  const { sha256 } = await upload(theirs.api, skill('kit', 'version: 1.2.0\ndependencies: [base]'));
  const install = (token: string) =>
    ours.api.post('/v1/skills', {
      name: 'kit',
      version: '^1',
      source: { type: 'registry', registry: theirs.api.url, token },
    });
  await expect(install('not-the-token')).rejects.toThrow('answered 401');
  expect(await install(TOKEN)).toMatchObject({ sha256, version: '1.2.0' });
  expect(await ours.api.get('/v1/skills/base')).toMatchObject({ origins: [theirs.api.url] });
});

test('from the terminal, a skill is scaffolded beside a team file, used by a run, and found', async () => {
  const model = await fakeModel({ solo: [load('notes'), echo] });
  const team = teamOf([{ name: 'solo', required_skills: ['notes'] }], {
    skills: [{ name: 'notes', source: { type: 'local', path: '../skills/notes' } }],
  });
  const terminal = new Terminal(
    { 'teams/team.yaml': JSON.stringify(team) },
    { CONVOKE_MODEL: 'vllm/fake', VLLM_BASE_URL: model.url },
  );
  const run = () => terminal.run(['run', '--team', 'teams/team.yaml', '--task', 'Work']);
  expect(await run()).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('There is no skill at') });
  await terminal.run(['skills', 'scaffold', '--name', 'notes', '--description', 'Notes: for a messenger']);
  expect((await run()).stdout).toContain('Write the steps to follow');
  expect(await terminal.json('skills', 'search', '--query', 'messenger')).toMatchObject([
    { name: 'feishu-messenger', installed_at: null },
    { name: 'notes', version: '0.0.1' },
    { name: 'telegram-messenger' },
  ]);
});
