import { randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { start as approval } from '@convoke/approval';
import { Bus, SILENT_LOG } from '@convoke/bus';
import { start as gateway } from '@convoke/gateway';
import { ensureProgram, freePort, REDIS, startRedis } from '@convoke/host';
import { start as manager } from '@convoke/manager';
import { Settings } from '@convoke/platform';
import { updateLists } from '@convoke/domain/lists';
import { start as teamLeader } from '@convoke/team-leader';
import { cleanEnv, startFakeModel, type Script } from '@convoke/testing';
import { start as workerRunner } from '@convoke/worker-runner';
import { openBlobStore } from '@convoke/workspace';
import { Client } from '../../../test/support/client';
import type { Installation } from '../../../test/support/growth/conversation';

/** The services in this process, on a Redis and a folder of their own. Nothing is archived unless `work` does it. */
export async function withInstallation<T>(
  teams: { name: string }[],
  script: Script,
  work: (installation: Installation) => Promise<T>,
): Promise<T> {
  const endings: (() => unknown)[] = [];
  try {
    const home = await mkdtemp(join(tmpdir(), 'convoke-bench-'));
    endings.push(() => rm(home, { recursive: true, force: true }));
    const binary = await ensureProgram(REDIS, process.env, console.error);
    const redis = await startRedis({
      binary,
      folder: join(home, 'redis'),
      port: await freePort(),
      password: randomUUID(),
    });
    endings.push(() => redis.stop());
    const model = await startFakeModel(script);
    endings.push(() => model.stop());
    const env = {
      ...cleanEnv(),
      REDIS_URL: redis.url,
      CONVOKE_HOME: home,
      CONVOKE_TOKEN: randomUUID(),
      CONVOKE_SECRET_KEY: randomUUID(),
      CONVOKE_LISTEN: ':0',
      CONVOKE_ARCHIVE_AFTER: '24h',
      CONVOKE_MODEL: 'vllm/fake',
      VLLM_BASE_URL: model.url,
    };
    const services = await Promise.all(
      [gateway, manager, teamLeader, workerRunner, approval].map((start) =>
        start({ env, logTo: { write() {} } }),
      ),
    );
    endings.push(() => Promise.all(services.map((service) => service.stop())));
    const settings = new Settings(env);
    const bus = await Bus.open({
      url: redis.url,
      prefix: settings.values.CONVOKE_REDIS_PREFIX,
      service: 'gateway',
      attachedOnly: false,
      blobs: openBlobStore(settings.blobStore),
      log: SILENT_LOG,
      derive: updateLists,
    });
    endings.push(() => bus.close());
    const api = new Client(services[0]?.url ?? '', env.CONVOKE_TOKEN);
    for (const team of teams) await api.send('PUT', `/v1/teams/${team.name}`, team);
    return await work({ api, bus });
  } finally {
    for (const end of endings.reverse()) await end();
  }
}
