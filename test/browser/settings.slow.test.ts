import type { AgentDetail, TeamSettings } from '@convoke/contracts';
import { tempRepository } from '@convoke/testing';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import type { Browser, Locator } from 'playwright-core';
import { agentSections } from '@convoke/dashboard/settings/agent-controls';
import { teamSections } from '@convoke/dashboard/settings/team-controls';
import { valueAt, type Control, type Fields, type Section } from '@convoke/dashboard/ui/controls/control';
import { heldBy, isShown, keyOf, storedRowsOf } from '@convoke/dashboard/ui/controls/values';
import { delegate, echo, shell } from '../support/plays';
import { LEAD, Stack, teamOf } from '../support/stack';
import { launchBrowser } from './launch';
import { Visitor } from './visitor';

let browser: Browser;
beforeAll(async () => void (browser = await launchBrowser()));
afterAll(() => browser.close());

test('one form leads from an empty home to a coder who runs commands on a repository, and its cap pauses it until raised', async () => {
  const repository = await tempRepository({ 'README.md': 'Hello\n' });
  const { api } = await Stack.start([], {
    lead: [delegate('coder'), 'It is done.'],
    coder: [shell('cp README.md COPY.md'), echo],
  });
  const admin = await Visitor.arrive(browser, api);
  await admin.go('Teams');
  await admin.press('Create Team');
  await admin.fill({
    Name: 'builders',
    Repository: 'A folder on the server',
    Folder: 'app',
    Check: 'test -f COPY.md',
  });
  await admin.press('Save');
  await admin.sees('This must be a full path');
  await admin.inspect('team-new');
  await admin.fill({ Folder: repository.folder });
  await admin.submit();

  await admin.go('Agents', 'coder');
  await admin.fill({ 'Daily cap in tokens': '200' });
  await admin.press('Save');
  await admin.sees('Saved.');
  await admin.inspect('agent-settings');
  const id = await api.start('Copy the README.', { team: 'builders' });
  await admin.page.goto(`${api.url}/#/runs/${id}`);
  await admin.sees('The daily cap of agent coder is reached');
  await admin.press('Raise the daily cap');
  await admin.fill({ Tokens: '100000' });
  await admin.submit('Raise and resume');
  expect(await api.ended(id)).toMatchObject({ status: 'completed', branch: `convoke/${id}` });
  expect(await repository.git('show', `convoke/${id}:COPY.md`)).toContain('Hello');

  await admin.go('Teams', "The Manager's settings");
  await admin.fill({ 'Monthly cap in tokens': '5000000' });
  await admin.press('Save');
  await admin.sees('Saved.');
  await admin.inspect('manager-settings');
  await admin.go('Agents', 'manager');
  await admin.fill({ Description: 'Be brief.' });
  await admin.press('Save');
  await admin.sees('If a team file defines the Manager');
  expect(await api.get('/v1/teams/manager')).toMatchObject({
    agents: [{ goal: 'Be brief.' }],
    settings: { budget: { monthly: { max_tokens: 5_000_000 } } },
  });
});

/** Each control that was given a value, by its key and those of the controls that it is in. */
const used = new Set<string>();

const keysOf = (controls: Control[], at: string): string[] =>
  controls.flatMap((control) =>
    'of' in control
      ? keysOf(control.of, `${at}/${keyOf(control)}`)
      : `${at}/${keyOf(control)} ${control.label}`,
  );

/** Finds each control by its label, as a person would, and makes it say what `wanted` says. */
async function enter(within: Locator, controls: Control[], wanted: Fields, at: string): Promise<void> {
  for (const control of controls.filter((each) => isShown(each, controls, wanted, {}))) {
    const [held, value, key] = [
      heldBy(control, wanted, {}),
      valueAt(wanted, control.path),
      `${at}/${keyOf(control)}`,
    ];
    if (value === undefined && control.kind !== 'mode') continue;
    used.add(`${key} ${control.label}`);
    const field = within.getByLabel(control.label, { exact: true });
    const group = within.getByRole('group', { name: control.label, exact: true });
    if (control.kind === 'group') await enter(within, control.of, control.shape.split(value), key);
    else if (control.kind === 'rows')
      for (const [index, row] of storedRowsOf(control, wanted).entries()) {
        await group.getByRole('button', { name: `Add ${control.noun}` }).click();
        await enter(group.getByRole('group', { name: `${control.noun} ${index + 1}` }), control.of, row, key);
      }
    else if (control.kind === 'checks')
      for (const [each, label] of control.choices)
        await group.getByLabel(label, { exact: true }).setChecked((held as string[]).includes(each));
    else if (control.kind === 'switch') await field.setChecked(held as boolean);
    else if (control.kind === 'mode' || control.kind === 'choice') await field.selectOption(held as string);
    else await field.fill(held as string);
  }
}

const terms = { approvers: ['ann', 'bob'], quorum: 2, expires: '24h', remind_every: '1h' };
const rule = {
  tool: 'run_command',
  when: { command: ['git push*'], timeout_seconds: { above: 10, below: 99 } },
  unless: { command: ['git push origin tmp/*', 'ls'], timeout_seconds: { above: 1, below: 5 } },
  ...terms,
};
const ofAgent = {
  display_name: 'Coder',
  state: 'stopped',
  goal: 'Write code.\nTest it.',
  description: 'Writes code.',
  model: 'vllm/org/fake',
  fallback_models: ['vllm/other'],
  allowed_tools: ['run_command', 'web_fetch', 'wiki__search', 'review'],
  network: ['example.org', '*.example.com:8443'],
  check: 'npm test',
  required_skills: ['checklist'],
  read_only: true,
  only_tools: ['*_file*', 'run_command'],
  denied_tools: ['web_search'],
  max_attempts: 5,
  type: 'predefined',
  role: 'engineer',
  max_concurrent: 2,
  delegation_policy: { allow_peer_delegation: true, max_depth: 3 },
};
const caps = {
  daily: { max_tokens: 1000, max_cost_usd: 0.5 },
  monthly: { max_tokens: 9000, max_cost_usd: 20 },
};
const program = { command: 'node', args: ['agent.mjs', '--modes=a,b'], env: { MODE: 'ci' } };
const SECRET = 'a-secret-that-is-typed-once';

const AGENTS: Record<string, Fields> = {
  own: { ...ofAgent, max_turns: 40, budget: caps, approvals: [rule] },
  program: { acp: program, network: 'ask' },
  line: { acp: 'node agent.mjs', network: true },
  far: { a2a: { url: 'http://127.0.0.1:9/agent', headers: { 'X-Key': SECRET }, timeout: '1h' } },
};
const TEAMS: Record<string, Fields> = {
  one: {
    description: 'Builds things.',
    models: { default_model: 'vllm/fake' },
    repository: { url: 'http://127.0.0.1:9/app.git', ref: 'main', push: true, check: 'npm test' },
    setup: 'npm ci',
    budget: { ...caps, max_tokens: 500, max_cost_usd: 1, max_duration: '1h', max_delegations: 5 },
    approvals: [{ ...rule, agents: ['coder'] }],
    visibility: 'team',
    progress: 'leader',
    workspace: { scope: 'shared', max_file_mb: 1.5, max_step_mb: 20, max_files: 30 },
    memory: { enabled: true, scope: 'team', max_entries: 7 },
    policies: {
      ...terms,
      approval_mode: 'auto',
      require_plan_approval: true,
      require_approval_for_messages: true,
      require_approval_for_git_write: true,
      require_approval_for_external_skills: true,
      allow_external_skill_install: true,
    },
    stages: [{ name: 'build', agents: ['coder'], approval: false }],
    sandbox: {
      setup_network: ['example.org'],
      timeout: '1m',
      memory_mb: 512,
      max_processes: 64,
      env: { GOFLAGS: '-mod=mod' },
      mounts: ['/opt/sdk'],
      setup_files: ['{a,b}.lock'],
      credentials: [{ variable: 'REGISTRY', url: 'https://example.org/npm', headers: { 'X-Key': SECRET } }],
    },
    web: {
      allowed_domains: ['example.org'],
      timeout: '5s',
      search: { kind: 'searxng', base_url: 'http://127.0.0.1:9', api_key: SECRET },
    },
    skills: [
      {
        name: 'a',
        version: '^1.2',
        source: { type: 'git', url: 'http://127.0.0.1:9/a.git', ref: 'v1', path: 'a' },
      },
      { name: 'b', source: { type: 'registry', registry: 'http://127.0.0.1:9', token: SECRET } },
    ],
    deadlines: { acknowledge: '1m', progress: '5m' },
    teammates: { ...ofAgent, max_turns: 40, context_files: { 'SOUL.md': 'Be kind.' } },
  },
  two: { repository: { path: '/srv/app' }, teammates: { acp: program } },
  three: { teammates: { acp: 'node agent.mjs' } },
  four: { sandbox: { run_commands_without_sandbox: true } },
};

test('every described control is on its screen, and what is entered there is stored', async () => {
  const models = { providers: { vllm: { price: { input: 1, output: 1 } } } };
  const { api } = await Stack.start(
    [
      teamOf([LEAD, ...Object.keys(AGENTS)], { models }),
      ...Object.keys(TEAMS).map((name) => teamOf([LEAD, 'coder'], { name, models })),
    ],
    {},
  );
  await api.send('PUT', '/v1/mcp-servers/wiki', { url: 'http://127.0.0.1:9/mcp' });
  const { skills } = await api.get<{ skills: { name: string }[] }>('/v1/skills?bundled=true');
  ofAgent.required_skills[0] = skills[0]?.name ?? '';
  const offer = { providers: [], servers: ['wiki'], skills: ofAgent.required_skills };
  const candidates = { leads: ['lead'], members: ['coder'], leadHint: '', memberHint: '' };
  const [forAgent, forTeam] = [agentSections(offer), teamSections(offer, ['coder'], candidates)];
  const admin = await Visitor.arrive(browser, api);
  const { page } = admin;
  await admin.go('Agents');

  async function save(address: string, sections: Section[], wanted: Fields, kind: string): Promise<void> {
    await page.goto(`${api.url}/#${address}`);
    await page.reload();
    for (const { title, folded, controls } of sections) {
      const heading = page.getByRole('heading', { name: title, exact: true });
      if (folded) await heading.click();
      await enter(page.locator('details', { has: heading }), controls, wanted, kind);
    }
    expect(await page.evaluate('JSON.stringify(sessionStorage)')).not.toContain(SECRET);
    await admin.press('Save');
    await page.getByText('Saved.').or(page.getByRole('alert')).first().waitFor();
    expect(await page.getByRole('alert').allTextContents()).toEqual([]);
  }
  const asShown = (wanted: Fields) =>
    JSON.parse(JSON.stringify(wanted).replaceAll(SECRET, '(kept)')) as Fields;

  for (const [name, wanted] of Object.entries(AGENTS)) {
    await save(`/agents/team%2F${name}`, forAgent, wanted, 'agent');
    expect((await api.get<AgentDetail>(`/v1/agents/${name}`)).settings).toMatchObject(asShown(wanted));
    if (name !== 'own') continue;
    await admin.inspect('agent-filled');
    await page.getByRole('group', { name: 'Rule 1' }).scrollIntoViewIfNeeded();
    await admin.inspect('agent-rule');
  }
  for (const [name, wanted] of Object.entries(TEAMS)) {
    await save(`/teams/${name}/settings`, forTeam, { ...wanted, lead: 'lead', members: ['coder'] }, 'team');
    expect((await api.get<{ settings: TeamSettings }>(`/v1/teams/${name}`)).settings).toMatchObject(
      asShown(wanted),
    );
    if (name !== 'one') continue;
    await page.getByRole('group', { name: 'Credential 1' }).scrollIntoViewIfNeeded();
    await admin.inspect('team-sandbox');
  }
  const described = (sections: Section[], kind: string) =>
    keysOf(
      sections.flatMap(({ controls }) => controls),
      kind,
    );
  expect(
    [...described(forAgent, 'agent'), ...described(forTeam, 'team')].filter((key) => !used.has(key)),
  ).toEqual([]);
}, 400_000);

test('removing a row holds the form to what it showed, and a change that is not on the form is no conflict', async () => {
  const approvals = [{ tool: 'write_file' }, { tool: 'delete_file' }];
  const web = { search: { kind: 'searxng', base_url: 'http://127.0.0.1:9', api_key: SECRET } };
  const { api } = await Stack.start(teamOf([LEAD, 'coder'], { approvals, web }), {});
  const admin = await Visitor.arrive(browser, api);
  await admin.go('Teams', 'team', 'Settings');
  await admin.press('Remove rule 1');
  await api.send('PATCH', '/v1/teams/team', {
    settings: { approvals: [{ tool: 'run_command' }, ...approvals] },
  });
  await admin.page.reload();
  await admin.press('Save');
  await admin.sees(/run_command/, admin.region('What changed'));
  const top = (await admin.region('What changed').boundingBox())?.y;
  expect(top).toBeLessThan(admin.page.viewportSize()?.height ?? 0);
  await admin.press('Start again from theirs');
  await admin.region('What changed').waitFor({ state: 'detached' });

  await admin.fill({ Setup: 'npm ci' });
  await api.send('PUT', '/v1/agents/coder', { description: 'Writes code.' });
  await admin.press('Save');
  await admin.sees('Saved.');
  expect(await api.get('/v1/teams/team')).toMatchObject({
    settings: { setup: 'npm ci', approvals: { length: 3 } },
  });
});
