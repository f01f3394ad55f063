// Has Schemathesis send a real server what the OpenAPI document allows and forbids, and fails on any 500 or undescribed reply.
// Generated requests hold addresses, paths and commands. So every address is replaced by that of a server which refuses all,
// and all of it runs with no network and no file that it can change.
// Usage: npm run test:fuzz [-- SCHEMATHESIS OPTIONS]
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { RunView } from '@convoke/contracts';
import { BUBBLEWRAP, cacheFolder, ensureProgram, REDIS } from '@convoke/host';
import { PRESET_NAMES } from '@convoke/models';
import { execa } from 'execa';
import { Client } from '../../test/support/client';
import { root } from '../root';
import { bareEnv, build } from '../set-up/program';
import { withServer, type Server } from '../set-up/server';
import { ensureVenv } from '../set-up/venv';

const CHECKS = 'not_a_server_error,response_schema_conformance,content_type_conformance,ignored_auth';
const NAME = 'fuzz';

// This is set inside the sandbox.
const { FUZZER } = process.env;
const options = process.argv.slice(2);

if (!FUZZER) build();
process.exitCode = await (FUZZER ? fuzz(FUZZER) : isolate());

async function isolate() {
  await ensureProgram(REDIS, process.env, console.error);
  const bwrap = await ensureProgram(BUBBLEWRAP, process.env, console.error);
  const fuzzer = join(await ensureVenv('schemathesis', 'schemathesis~=4.32'), 'schemathesis');
  const { exitCode } = await execa(
    bwrap,
    [
      ...['--unshare-all', '--die-with-parent', '--ro-bind', '/', '/', '--proc', '/proc', '--dev', '/dev'],
      // Other programs' Unix sockets are here.
      ...['--tmpfs', '/tmp', '--tmpfs', '/run', '--chdir', '/tmp'],
      ...[root, cacheFolder(process.env)].flatMap((folder) => ['--ro-bind', folder, folder]),
      ...[process.execPath, fileURLToPath(import.meta.url), ...options],
    ],
    {
      env: { ...bareEnv, FUZZER: fuzzer },
      extendEnv: false,
      stdio: 'inherit',
      reject: false,
    },
  );
  return exitCode ?? 1;
}

/** Makes one of everything, and a run that waits for an approval. Returns their names, by path parameter. */
async function furnish({ url, token }: Server): Promise<Record<string, string>> {
  const api = new Client(url, token);
  const calls = (tool: string, args: object) => ({ calls: [{ tool, arguments: args }] });
  const script = {
    lead: [calls('delegate', { agent: 'writer', task: 'Write.' }), { say: 'Done.' }],
    writer: [calls('write_file', { path: 'b.txt', content: 'b' }), { say: 'Written.' }],
  };
  await api.send('PUT', `/v1/teams/${NAME}`, {
    name: NAME,
    agents: [{ name: 'lead', role: 'lead' }, { name: 'writer' }],
    approvals: [{ tool: 'write_file' }],
    models: { default_model: 'demo/scripted', providers: { demo: { kind: 'mock', script } } },
  });
  await api.post('/v1/humans', { name: NAME, role: 'viewer' });
  await api.send('PUT', `/v1/schedules/${NAME}`, { cron: '0 0 1 1 *', team: NAME, task: 'Go.' });
  const run = await api.post<RunView>('/v1/runs', {
    team: NAME,
    task: 'Go.',
    attachments: [{ path: 'a.txt', content: 'a' }],
  });
  const approval = await api.pending(run.id);
  async function firstId(path: string, list: string): Promise<string> {
    const id = (await api.get<Record<string, { id: string }[]>>(path))[list]?.[0]?.id;
    if (!id) throw new Error(`${path} lists no ${list}.`);
    return id;
  }
  return {
    run: run.id,
    approval: approval.id,
    task: await firstId(`/v1/runs/${run.id}`, 'tasks'),
    actor: await firstId(`/v1/runs/${run.id}/actors`, 'actors'),
    id: await firstId('/v1/conversations', 'conversations'),
    team: NAME,
    name: NAME,
    agent: 'writer',
    path: 'a.txt',
  };
}

async function fuzz(fuzzer: string): Promise<number> {
  if (Object.keys(networkInterfaces()).some((name) => name !== 'lo'))
    throw new Error('There is a network here.');
  const sink = createServer((_, response) => response.writeHead(401).end('{}')).unref();
  await once(sink.listen(0, '127.0.0.1'), 'listening');
  const sinkUrl = `http://127.0.0.1:${(sink.address() as AddressInfo).port}`;
  const providers = PRESET_NAMES.map((name) => [`${name.toUpperCase()}_BASE_URL`, sinkUrl] as const);
  const env = { FUZZ_SINK: sinkUrl, SCHEMATHESIS_HOOKS: join(root, 'tools/trials/fuzz_hooks.py') };
  return withServer(
    [],
    async (server) => {
      async function pass(parameters: Record<string, string>, ...filters: string[]) {
        const config = [
          // 503 says that something outside has failed, as everything does here.
          'checks.not_a_server_error.expected-statuses = ["2xx", "3xx", "4xx", 503]',
          ...Object.entries(parameters).map(([name, value]) => `parameters."path.${name}" = "${value}"`),
        ];
        await writeFile('schemathesis.toml', config.join('\n'));
        const { exitCode } = await execa(
          fuzzer,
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
