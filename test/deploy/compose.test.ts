import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { SERVICES } from '@convoke/contracts';
import { Settings } from '@convoke/platform';
import { tempFolder } from '@convoke/testing';
import { expect, test } from '@jest/globals';
import { ROOT } from '../support/command';
import { source, tool } from './tools';

interface Service {
  command: string[];
  environment: Record<string, string>;
  ports?: { host_ip: string }[];
  security_opt?: string[];
  volumes?: { type: string; source: string }[];
}

const SECRETS = {
  CONVOKE_TOKEN: 'token',
  CONVOKE_SECRET_KEY: 'the-secret-key-of-this-test',
  REDIS_PASSWORD: 'pw',
  S3_SECRET: 's3',
};
// Away from the checkout, whose .env is the user's.
const folder = tempFolder({ 'docker-compose.yml': source('docker-compose.yml') });

async function config(env: object): Promise<Record<string, Service>> {
  const args = [
    '-f',
    join(folder, 'docker-compose.yml'),
    '--profile',
    'monitoring',
    'config',
    '--format',
    'json',
  ];
  return (JSON.parse(await tool('docker-compose', args, { env })) as { services: Record<string, Service> })
    .services;
}

test('Compose accepts the file: six services with valid settings, scalable runners, and ports on loopback only', async () => {
  const services = await config({ ...SECRETS, RUNNERS: '5' });
  for (const name of SERVICES) {
    expect(services[name]).toMatchObject({ command: ['service', name], read_only: true, cap_drop: ['ALL'] });
    expect(new Settings(services[name]?.environment ?? {}).blobStore.s3).toMatchObject({ bucket: 'convoke' });
  }
  expect(services['worker-runner']).toMatchObject({ deploy: { replicas: 5 } });
  expect(services['worker-runner']?.ports).toBeUndefined();
  expect(services.valkey?.command.join(' ')).toMatch(/--requirepass pw .*--appendfsync always .*noeviction/);

  const all = Object.values(services);
  expect(new Set(all.flatMap(({ ports = [] }) => ports.map((port) => port.host_ip)))).toEqual(
    new Set(['127.0.0.1']),
  );
  expect(all.filter((each) => each.security_opt?.includes('seccomp=unconfined'))).toEqual([
    services['worker-runner'],
  ]);
  const mounted = all.flatMap(({ volumes = [] }) => volumes).filter(({ type }) => type === 'bind');
  expect(mounted).toHaveLength(5);
  expect(mounted.filter((volume) => !existsSync(volume.source.replace(folder, ROOT)))).toEqual([]);
});

test.each(Object.keys(SECRETS))('it has no default for %s', async (name) => {
  await expect(config({ ...SECRETS, [name]: '' })).rejects.toThrow(
    `${name} is missing a value: Set it to a long`,
  );
});
