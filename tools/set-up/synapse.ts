import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '@convoke/host';
import { execa } from 'execa';
import { ensureVenv } from './venv';

const START_TIMEOUT_MS = 180_000;

const registrationWith = (as_token: string) => ({
  id: 'convoke',
  url: null,
  as_token,
  hs_token: crypto.randomUUID(),
  sender_localpart: 'convoke-service',
  rate_limited: false,
  namespaces: { users: [{ exclusive: true, regex: '@convoke_.*:localhost' }] },
});

const configFor = (port: number) => ({
  server_name: 'localhost',
  listeners: [{ port, bind_addresses: ['127.0.0.1'], type: 'http', resources: [{ names: ['client'] }] }],
  federation_domain_whitelist: [],
  trusted_key_servers: [],
  report_stats: false,
  database: { name: 'sqlite3', args: { database: 'homeserver.db' } },
  media_store_path: 'media',
  signing_key_path: 'signing.key',
  macaroon_secret_key: crypto.randomUUID(),
  app_service_config_files: ['convoke.yaml'],
  enable_registration: true,
  enable_registration_without_verification: true,
  // The test writes more messages at once than one sync holds.
  rc_message: { per_second: 100, burst_count: 200 },
});

/** Lends `work` a fresh Synapse that talks to no other server, with Convoke's application service registered. */
export async function withSynapse<T>(
  work: (synapse: { url: string; asToken: string }) => Promise<T>,
): Promise<T> {
  const python = join(await ensureVenv('synapse', 'matrix-synapse'), 'python');
  const cwd = await mkdtemp(join(tmpdir(), 'convoke-synapse-'));
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const asToken = crypto.randomUUID();
  const args = ['-m', 'synapse.app.homeserver', '--config-path', 'homeserver.yaml'];
  let server;
  try {
    await writeFile(join(cwd, 'convoke.yaml'), JSON.stringify(registrationWith(asToken)));
    await writeFile(join(cwd, 'homeserver.yaml'), JSON.stringify(configFor(port)));
    await execa(python, [...args, '--generate-keys'], { cwd });
    server = execa(python, args, { cwd, stdin: 'ignore', all: true, reject: false });
    const isUp = () =>
      fetch(`${url}/health`).then(
        ({ ok }) => ok,
        () => false,
      );
    for (const deadline = Date.now() + START_TIMEOUT_MS; !(await isUp()); await sleep(200)) {
      if (server.exitCode === null && Date.now() < deadline) continue;
      server.kill();
      throw new Error(`Synapse did not start:\n${(await server).all.slice(-4000)}`);
    }
    return await work({ url, asToken });
  } finally {
    server?.kill();
    await server;
    await rm(cwd, { recursive: true, force: true });
  }
}
