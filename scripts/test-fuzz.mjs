// Has Schemathesis send a real server what the OpenAPI document allows and forbids, and fails on any 500 or undescribed reply.
// Generated requests hold addresses, paths and commands. So every address is replaced by that of a server which refuses all,
// and all of it runs with no network and no file that it can change.
// Usage: npm run test:fuzz [-- SCHEMATHESIS OPTIONS]
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { root, setUp } from './set-up.mjs';

const CHECKS = 'not_a_server_error,response_schema_conformance,content_type_conformance,ignored_auth';
const NAME = 'fuzz';

// These are set inside the sandbox.
const { FUZZER, PROVIDERS } = process.env;
const options = process.argv.slice(2);

if (!FUZZER) setUp();
const { execa } = await import('execa');
process.exitCode = await (FUZZER ? fuzz() : isolate());

async function isolate() {
  const { importSource } = await import('./bundle.mjs');
  const { ensureVenv } = await import('./venv.mjs');
  const { BUBBLEWRAP, REDIS, cacheFolder, ensureProgram } = await importSource('libs/host/src/index.ts');
  await ensureProgram(REDIS, process.env, console.error);
  const bwrap = await ensureProgram(BUBBLEWRAP, process.env, console.error);
  const fuzzer = join(await ensureVenv('schemathesis', 'schemathesis~=4.32'), 'schemathesis');
  const { PRESET_NAMES } = await importSource('libs/models/src/presets.ts');
  const { PATH, HOME, XDG_CACHE_HOME } = process.env;
  const { exitCode } = await execa(
    bwrap,
    [
      ...['--unshare-all', '--die-with-parent', '--ro-bind', '/', '/', '--proc', '/proc', '--dev', '/dev'],
      // Other programs' Unix sockets are here.
      ...['--tmpfs', '/tmp', '--tmpfs', '/run', '--chdir', '/tmp'],
      ...[root, cacheFolder(process.env)].flatMap((folder) => ['--ro-bind', folder, folder]),
      ...[process.execPath, process.argv[1], ...options],
    ],
    {
      env: { PATH, HOME, XDG_CACHE_HOME, FUZZER: fuzzer, PROVIDERS: PRESET_NAMES.join() },
      extendEnv: false,
      stdio: 'inherit',
      reject: false,
    },
  );
  return exitCode ?? 1;
}

/** Makes one of everything, and a run that waits for an approval. Returns their names, by path parameter. */
async function furnish({ url, token }) {
  async function send(method, path, body) {
    const headers = { Authorization: `Bearer ${token}` };
    const response = await fetch(`${url}/v1/${path}`, { method, headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
    return response.json();
  }
  const calls = (tool, args) => ({ calls: [{ tool, arguments: args }] });
  const script = {
    lead: [calls('delegate', { agent: 'writer', task: 'Write.' }), { say: 'Done.' }],
    writer: [calls('write_file', { path: 'b.txt', content: 'b' }), { say: 'Written.' }],
  };
  await send('PUT', `teams/${NAME}`, {
    name: NAME,
    agents: [{ name: 'lead', role: 'lead' }, { name: 'writer' }],
    approvals: [{ tool: 'write_file' }],
    models: { default_model: 'demo/scripted', providers: { demo: { kind: 'mock', script } } },
  });
  await send('POST', 'humans', { name: NAME, role: 'viewer' });
  await send('PUT', `schedules/${NAME}`, { cron: '0 0 1 1 *', team: NAME, task: 'Go.' });
  const run = await send('POST', 'runs', {
    team: NAME,
    task: 'Go.',
    attachments: [{ path: 'a.txt', content: 'a' }],
  });
  let approval;
  for (let tries = 0; !approval; tries++) {
    if (tries === 600) throw new Error('The run asked for no approval.');
    await sleep(100);
    [approval] = (await send('GET', 'approvals')).approvals;
  }
  return {
    run: run.id,
    approval: approval.id,
    task: (await send('GET', `runs/${run.id}`)).tasks[0].id,
    actor: (await send('GET', `runs/${run.id}/actors`)).actors[0].id,
    id: (await send('GET', 'conversations')).conversations[0].id,
    team: NAME,
    name: NAME,
    agent: 'writer',
    path: 'a.txt',
  };
}

async function fuzz() {
  if (Object.keys(networkInterfaces()).some((name) => name !== 'lo'))
    throw new Error('There is a network here.');
  const { withServer } = await import('./serving.mjs');
  const sink = createServer((_, response) => response.writeHead(401).end('{}')).unref();
  await once(sink.listen(0, '127.0.0.1'), 'listening');
  const sinkUrl = `http://127.0.0.1:${sink.address().port}`;
  const providers = PROVIDERS.split(',').map((name) => [`${name.toUpperCase()}_BASE_URL`, sinkUrl]);
  const env = { FUZZ_SINK: sinkUrl, SCHEMATHESIS_HOOKS: join(root, 'scripts/fuzz_hooks.py') };
  return withServer(
    [],
    async (server) => {
      async function pass(parameters, ...filters) {
        const config = [
          // 503 says that something outside has failed, as everything does here.
          'checks.not_a_server_error.expected-statuses = ["2xx", "3xx", "4xx", 503]',
          ...Object.entries(parameters).map(([name, value]) => `parameters."path.${name}" = "${value}"`),
        ];
        await writeFile('schemathesis.toml', config.join('\n'));
        const { exitCode } = await execa(
          FUZZER,
          [
            ...['run', `${server.url}/openapi.json`, '--header', `Authorization: Bearer ${server.token}`],
            ...['--checks', CHECKS, '--phases', 'coverage,fuzzing', '--max-examples', '25', '--seed', '1'],
            ...['--continue-on-failure', '--suppress-health-check', 'all', '--warnings', 'off'],
            // A delivery is waited for, for up to 30 s.
            ...['--request-timeout', '40'],
            // These streams do not end.
            ...['--exclude-path-regex', '/events$', ...filters, ...options],
          ],
          { env, stdio: 'inherit', reject: false },
        );
        return exitCode ?? 1;
      }
      // First with paths that lead somewhere, and then with generated ones.
      const known = await pass(
        await furnish(server),
        '--exclude-method',
        'DELETE',
        '--include-path-regex',
        '\\{',
      );
      return (await pass({})) || known;
    },
    Object.fromEntries(providers),
  );
}
