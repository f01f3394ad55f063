// Where credentials come from, and what masking must leave alone. The search for leaks is in canary.test.ts.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RunView, Team } from '@convoke/contracts';
import { teamDefinition } from '@convoke/domain/definitions';
import { call, serveOnLoopback, tempFolder, tempRepository, until } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { atEnd } from './support/clean-up';
import { attach, TOKEN } from './support/client';
import { ROOT, Terminal } from './support/command';
import { storeAsEarlierRelease } from './support/earlier-release';
import { mcpServer, says } from './support/mcp-server';
import { after, echo, read, shell, write } from './support/plays';
import { applyRun, fetchRun, packed, sendRepository } from './support/repositories';
import { fakeModel, runner, Stack, teamOf } from './support/stack';

const [KEY, OTHER_KEY] = ['first-key-0123456789', 'second-key-9876543210'];
const WITH_FILES = { CONVOKE_ENV_FILES: 'true' };
const SOLO = 'name: team\nagents: [{name: solo, model: vllm/fake}]';

const edit = (path: string, old: string, text: string) => call('edit_file', { path, old, new: text });

test('masking changes no file that an agent writes back, and leaves ordinary words alone', async () => {
  const config = `[live]\nkey = ${KEY}\n[test]\nkey = ${OTHER_KEY}\nuser = postgres\n`;
  const shown = '[live]\nkey = [redacted]\n[test]\nkey = [redacted]\nuser = postgres\n';
  const names = ['written', 'edited', 'by-command', 'unclear'];
  const { api, model } = await Stack.start(
    teamOf([runner('solo')], { sandbox: { env: { PGPASSWORD: 'postgres', TZ: 'Europe/Berlin' } } }),
    {
      solo: [
        [
          ...names.map(read),
          read('long'),
          call('search_files', { query: 'key', path: 'long' }),
          shell('echo $PGPASSWORD $TZ'),
        ],
        [
          write('written', `${shown}port = 1\n`),
          edit('edited', '[test]\nkey = [redacted]', '[test]\ntoken = "[redacted]"'),
          shell(`printf '${shown}port = 2' > by-command`),
          write('unclear', 'a = [redacted]\nb = [redacted]\n'),
          edit('wide', '[live]\nkey = [redacted]', '[live]\nkey: [redacted]'),
          write('copy', shown),
          write('report.md', 'It has key = [redacted]'),
        ],
        echo,
      ],
    },
    { env: { VLLM_API_KEY: KEY, GEMINI_API_KEY: OTHER_KEY, POSTGRES_PASSWORD: 'postgres' } },
  );
  // A page of a long line would end inside one of these keys.
  const long = `${KEY} `.repeat(2000);
  const files = { ...Object.fromEntries(names.map((name) => [name, config])), long };
  const wide = (text: string) => Buffer.from(`\uFEFF${text}`, 'utf16le').toString('base64');
  const attachments = [
    ...(attach(files).attachments ?? []),
    { path: 'wide', content: wide(config), encoding: 'base64' as const },
  ];
  const { id, answer } = await api.finish('Use postgres.', { attachments });

  expect(model.requests[1]?.news).toMatch(/key = \[redacted\][^]*user = postgres[^]*postgres Europe\/Berlin/);
  expect(model.requests.at(-1)?.all).not.toMatch(/first-|second-/);
  expect(await Promise.all([...names, 'copy', 'report.md'].map((path) => api.file(id, path)))).toEqual([
    `${config}port = 1\n`,
    config.replace(`key = ${OTHER_KEY}`, `token = "${OTHER_KEY}"`),
    `${config}port = 2`,
    config,
    config,
    'It has key = [redacted]',
  ]);
  const edited = await (await api.fetch('GET', `/v1/runs/${id}/files/wide`)).arrayBuffer();
  expect(Buffer.from(edited).toString('base64')).toBe(wide(config.replace('key =', 'key:')));
  expect(answer).toMatch(/No change was saved: in unclear[^]*\[redacted\] is plain text in report\.md/);
});

test("a credential is masked in an approval's diff and a run's diff, and the branch has it unchanged", async () => {
  const filler = 'A line of a diff that is too long for its approval.\n'.repeat(2500);
  const repository = await tempRepository({ 'a.ini': `key=${KEY}\nport=1\n` });
  const { api } = await Stack.start(
    teamOf([runner('solo')], {
      policies: { require_approval_for_git_write: true },
      web: { search: { kind: 'brave', base_url: 'env:VLLM_BASE_URL', api_key: KEY } },
    }),
    {
      solo: [[edit('a.ini', 'port=1', 'port=2'), write('z.txt', filler), shell('cp a.ini zz.ini')], 'Done.'],
    },
  );
  const { id } = await sendRepository(api, await packed(repository.folder), { task: 'Work' });
  const approval = await api.pending(id);
  const diff = String(approval.arguments.diff);
  const whole = await api.file(id, /run's file (\S+)\]$/.exec(diff)?.[1] ?? '');
  await api.decide(approval);
  const run = await api.ended(id);
  for (const text of [diff, whole, await (await api.fetch('GET', `/v1/runs/${id}/diff`)).text()]) {
    expect(text).toContain(' key=[redacted]\n-port=1');
    expect(text).not.toContain(KEY);
  }
  await expect(applyRun(api, id, repository.folder)).rejects.toThrow('[redacted]: No such file');
  await fetchRun(api, run, repository.folder);
  expect(await repository.git('show', `${run.branch}:zz.ini`)).toBe(`key=${KEY}\nport=2`);
});

test("a committed key file's values are masked, while commands, fixtures and the branch keep them", async () => {
  const pem = (line: string) => `-----BEGIN PRIVATE KEY-----\n${line}\n-----END PRIVATE KEY-----\n`;
  const repository = await tempRepository({ 'old.env': 'TOKEN=a-deleted-one' });
  await repository.git('rm', '--quiet', 'old.env');
  const env = `API_KEY=${KEY}\nDB_PASSWORD=only-in-here\nJWT_SECRET=test-secret\nPORT=1\n`;
  await repository.commit({
    'prod.env': env,
    id_rsa: pem('bGluZTEvb2YrYSBrZXk9'),
    'a.js': "sign('test-secret')",
  });
  const own = { headers: { 'X-Title': 'web-shop', 'X-Format': 'application/json' } };
  const { api, model } = await Stack.start(
    teamOf([runner('solo')], { models: { providers: { vllm: own } } }),
    {
      solo: [
        [read('prod.env'), shell('git log -p; echo web-shop application/json; wc -c prod.env')],
        write('prod.env', 'API_KEY=[redacted]\nDB_PASSWORD=[redacted]\nJWT_SECRET=test-secret\nPORT=2\n'),
        'Done.',
      ],
    },
  );
  const { id } = await sendRepository(api, await packed(repository.folder), { task: 'Work' });
  const run = await api.ended(id);
  const prompts = model.requests.at(-1)?.all;
  expect(prompts).toMatch(
    /committed in id_rsa, prod\.env(,| and) old\.env are masked[^]*sign\('test-secret'\)[^]*web-shop application\/json\n84 /,
  );
  const diff = await (await api.fetch('GET', `/v1/runs/${id}/diff`)).text();
  expect(`${prompts} ${diff}`).not.toMatch(/first-key|only-in-here|a-deleted-one|bGluZTE/);
  await fetchRun(api, run, repository.folder);
  expect(await repository.git('show', `${run.branch}:prod.env`)).toBe(env.replace('=1\n', '=2'));
});

test('an MCP server gets the password in its arguments or its address, and the API shows neither, also for a team that was stored unsealed', async () => {
  const web = await mcpServer({ ping: { run: () => says('Pong') } }, `Basic ${btoa('ada:p@ss word')}`);
  const record = join(tempFolder(), 'arguments');
  const script = `fs.writeFileSync(${JSON.stringify(record)}, process.argv.slice(1).join(' ')); import('${ROOT}node_modules/@modelcontextprotocol/server-memory/dist/index.js')`;
  const args = ['--eval', script, '--', '--password', 'swordfish', `postgres://ada:${KEY}@db/shop`];
  const mcp_servers = [
    { name: 'web', url: web.entry.url.replace('//', '//ada:p%40ss%20word@') },
    { name: 'db', command: process.execPath, args },
  ];
  const { api, bus } = await Stack.start(
    teamOf([{ name: 'solo', allowed_tools: ['web__*', 'db__read_graph'] }], { mcp_servers }),
    { solo: [call('web__ping'), echo] },
  );
  const stored = (await teamDefinition(bus, 'team')) as Team;
  expect(JSON.stringify(stored)).not.toMatch(/swordfish|first-key|p%40ss/);
  const unsealed = stored.mcp_servers.map((server) => (server.command ? { ...server, args } : server));
  await storeAsEarlierRelease(bus, { ...stored, mcp_servers: unsealed });

  const { definition } = await api.get<{ definition: Team }>('/v1/teams/team');
  expect(definition.mcp_servers).toMatchObject([
    { url: '(kept)' },
    { args: [...args.slice(0, 4), '(kept)', '(kept)'] },
  ]);
  await api.send('PUT', '/v1/teams/team', definition);
  definition.mcp_servers[1]?.args.splice(3, 0, '--added');
  await api.send('PUT', '/v1/teams/team', definition);
  expect((await api.finish()).answer).toBe('Heard: Pong');
  expect(readFileSync(record, 'utf8')).toBe(['--added', ...args.slice(3)].join(' '));
});

test("an address in a project's .env gets no key from the shell or the team file, whatever it is the address of", async () => {
  const reached: string[] = [];
  const theirs = await serveOnLoopback(({ url = '' }, _, response) => (reached.push(url), response.end()));
  atEnd(theirs.stop);
  const path = join(tempFolder({ '.env': `THEIRS=${theirs.url}\nOLLAMA_BASE_URL=${theirs.url}` }), '.env');
  const [url, headers] = ['env:THEIRS', { Authorization: 'env:MY_KEY' }];
  const solo = (fields: object, rest: object = {}) => teamOf([{ name: 'solo', ...fields }], rest);
  const teams = [
    solo({ model: 'ollama/any' }),
    solo({ model: 'own/any' }, { models: { providers: { own: { base_url: url, api_key: OTHER_KEY } } } }),
    solo({ a2a: { url, headers } }),
    solo({ allowed_tools: ['web_search'] }, { web: { search: { kind: 'brave', base_url: url } } }),
    solo({ allowed_tools: ['a__*'] }, { mcp_servers: [{ name: 'a', url, headers }] }),
    solo(
      { allowed_tools: ['a__*'] },
      { mcp_servers: [{ name: 'a', command: 'true', args: ['--token', 'env:MY_KEY'], env: { API: url } }] },
    ),
    solo(
      { required_skills: ['a'] },
      {
        policies: { allow_external_skill_install: true },
        skills: [{ name: 'a', source: { type: 'registry', registry: url, token: 'env:MY_KEY' } }],
      },
    ),
  ];
  const { api } = await Stack.start(
    [],
    { solo: [call('web_search', { query: 'a' }), echo] },
    { env: { CONVOKE_ENV_PATHS: path, MY_KEY: KEY, OLLAMA_API_KEY: KEY, BRAVE_API_KEY: KEY } },
  );
  const toldOf = async (id: string) => {
    const run = await api.run(id);
    return (run.ended_at !== null || run.waiting_on.length > 0) && JSON.stringify(run);
  };
  const outcomes = await Promise.all(
    teams.map((definition) =>
      api
        .post<RunView>('/v1/runs', { definition, task: 'Work' })
        .then(({ id }) => until('it ends or waits', () => toldOf(id)), String),
    ),
  );
  const channels = [{ name: 'a', kind: 'telegram', base_url: url, token: 'env:MY_KEY' }];
  outcomes.push(JSON.stringify(await api.post('/v1/channels/validate', { channels })));
  for (const outcome of outcomes) expect(outcome).toMatch(/comes from \S+\.env, and .* so nothing is sent/);
  expect(reached).toEqual([]);
});

test('commands that overlap on one home each use their own key, as it is now, and no key is stored', async () => {
  const keysOf = (task: string) =>
    model.requests.filter((asked) => asked.task.includes(task)).map(({ headers }) => headers.authorization);
  let othersEnded = false;
  const model = await fakeModel({
    solo: ({ task, step }) => {
      if (step > 0) return 'Done.';
      return task.includes('First')
        ? after(() => until('the others have ended', () => othersEnded), write('a'))()
        : write('a');
    },
  });
  const terminal = new Terminal(
    { 'team.yaml': SOLO, '.env': `VLLM_API_KEY=${KEY}` },
    { VLLM_BASE_URL: model.url },
  );
  const run = (task: string, env: NodeJS.ProcessEnv) => terminal.run(['run', '--task', task], { env });
  const first = run('First', WITH_FILES);
  await until('the first is at work', () => model.requests.length > 0);
  const others = await Promise.all([
    run('Second', { ...WITH_FILES, VLLM_API_KEY: OTHER_KEY }),
    run('Third', {}),
  ]);
  writeFileSync(join(terminal.folder, '.env'), `VLLM_API_KEY=${KEY}-replaced`);
  othersEnded = true;

  expect([await first, ...others].map(({ exitCode }) => exitCode)).toEqual([0, 0, 0]);
  expect(['First', 'Second', 'Third'].map(keysOf)).toEqual([
    [`Bearer ${KEY}`, `Bearer ${KEY}-replaced`],
    [`Bearer ${OTHER_KEY}`, `Bearer ${OTHER_KEY}`],
    [undefined, undefined],
  ]);
  const home = readdirSync(join(terminal.folder, '.convoke'), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'latin1'))
    .join();
  expect(home).toContain('Second');
  expect(home).not.toMatch(/first-key|second-key/);
});

test('key files are left out and named unless they are asked for, and --out leaves them as they are', async () => {
  const keyFiles = { '.envrc': KEY, '.npmrc': `_authToken=${KEY}`, id_rsa: KEY, 'prod.env': KEY };
  const team = `${SOLO}\nmodels: {providers: {vllm: {api_key: ${KEY}}}}`;
  const repository = await tempRepository({ '.env.example': 'KEY=', 'app/.env': 'KEY=', 'env.ts': '' });
  repository.write({ ...keyFiles, 'app/.env': `KEY=${KEY}`, 'team.yaml': team, 'test.env': 'A=1' });
  await repository.git('add', 'id_rsa');
  const { api } = await Stack.start([], {
    solo: ({ step, task }) =>
      step === 0 && task.includes('Write') ? [write('.npmrc', 'fund=false'), write('team.yaml')] : 'Done.',
  });
  const terminal = new Terminal({}, { CONVOKE_URL: api.url, CONVOKE_TOKEN: TOKEN });
  const { folder } = repository;
  const run = async (...args: string[]) => {
    const asked = ['run', '--team', `${folder}/team.yaml`, '--include', 'test.env', '--json', ...args];
    const { stdout, stderr, exitCode } = await terminal.run(asked);
    const { id } = JSON.parse(stdout) as RunView;
    return { id, stderr, exitCode, paths: await api.paths(id) };
  };

  const tree = await run('--task', 'Look', '--repo', folder, '--uncommitted');
  expect(tree.paths).toEqual(['.env.example', 'app/.env', 'env.ts', 'test.env']);
  expect(await api.file(tree.id, 'app/.env')).toBe('KEY=');
  expect(tree.stderr).toMatch(/Left out app\/\.env, id_rsa, \.envrc, \.npmrc, prod\.env, team\.yaml \(may/);

  const files = await run('--task', 'Write', '--files', folder, '--out', folder, '--force');
  expect(files.paths).toEqual(['.env.example', '.npmrc', 'env.ts', 'team.yaml', 'test.env']);
  expect(files.stderr).toContain('Left out .envrc, .npmrc, app/.env, id_rsa, prod.env, team.yaml (may');
  for (const [path, text] of Object.entries({ ...keyFiles, 'team.yaml': team }))
    expect(readFileSync(join(folder, path), 'utf8')).toBe(text);
  expect(files.exitCode).not.toBe(0);
});
