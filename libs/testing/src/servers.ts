import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import {
  BUBBLEWRAP,
  ensureProgram,
  freePort,
  REDIS,
  startRedis,
  stopChild,
  tieToThisProcess,
  type Program,
} from '@convoke/host';
import { execa } from 'execa';
import { until } from './until';

const SEAWEEDFS: Program = {
  label: 'SeaweedFS',
  binaries: ['weed'],
  packages: { conda: 'seaweedfs', brew: 'seaweedfs' },
  advice: 'Install it or micromamba, or start a Docker engine.',
};
const BUCKET = 'convoke-test';
const CONTAINER_S3_PORT = 8333;

export interface Server {
  env: Record<string, string>;
  stop(): Promise<unknown>;
}

const say = (news: string) => console.error(news);
const secret = () => randomBytes(16).toString('hex');

export const dockerAnswers = async (): Promise<boolean> =>
  !(await execa('docker', ['info'], { reject: false, timeout: 10_000 })).failed;

export const ensureSandbox = () => ensureProgram(BUBBLEWRAP, process.env, say);

export async function startTestRedis(folder: string, docker: boolean): Promise<Server> {
  // Tests of the command line start a Redis of their own, so the program is needed either way.
  const binary = await ensureProgram(REDIS, process.env, say);
  if (docker) {
    const { GenericContainer } = await import('testcontainers');
    const container = await new GenericContainer('valkey/valkey:8')
      .withCommand(['valkey-server', '--appendonly', 'yes'])
      .withExposedPorts(6379)
      .start();
    return {
      env: { TEST_REDIS_URL: `redis://${container.getHost()}:${container.getFirstMappedPort()}` },
      stop: () => container.stop(),
    };
  }
  const redis = await startRedis({
    binary,
    folder: join(folder, 'redis'),
    port: await freePort(),
    password: secret(),
  });
  return { env: { TEST_REDIS_URL: redis.url }, stop: () => redis.stop() };
}

export async function startTestS3(folder: string, docker: boolean): Promise<Server> {
  const credentials = { accessKeyId: secret(), secretAccessKey: secret() };
  const identity = {
    name: 'test',
    credentials: [{ accessKey: credentials.accessKeyId, secretKey: credentials.secretAccessKey }],
    actions: ['Admin', 'Read', 'Write', 'List'],
  };
  const config = JSON.stringify({ identities: [identity] });
  const { endpoint, stop } = await (docker
    ? weedInContainer(config)
    : nativeWeed(join(folder, 's3'), config));

  const client = new S3Client({
    endpoint,
    credentials,
    region: 'us-east-1',
    forcePathStyle: true,
    maxAttempts: 1,
  });
  await until('S3 takes a write', async () => {
    await client.send(new CreateBucketCommand({ Bucket: BUCKET })).catch(() => {});
    return client
      .send(new PutObjectCommand({ Bucket: BUCKET, Key: 'ready', Body: 'ready' }))
      .catch(() => false);
  });
  client.destroy();
  const settings = {
    S3_BUCKET: BUCKET,
    S3_ENDPOINT: endpoint,
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
  };
  return { env: { TEST_S3: JSON.stringify(settings) }, stop };
}

async function weedInContainer(config: string) {
  const { GenericContainer } = await import('testcontainers');
  const container = await new GenericContainer('chrislusf/seaweedfs:4.18')
    .withCopyContentToContainer([{ content: config, target: '/s3.json' }])
    .withCommand(['server', '-s3', '-s3.config=/s3.json', '-ip.bind=0.0.0.0'])
    .withExposedPorts(CONTAINER_S3_PORT)
    .start();
  return {
    endpoint: `http://${container.getHost()}:${container.getFirstMappedPort()}`,
    stop: () => container.stop(),
  };
}

async function nativeWeed(folder: string, config: string) {
  const weed = await ensureProgram(SEAWEEDFS, process.env, say);
  await mkdir(folder);
  await writeFile(join(folder, 's3.json'), config);
  const ports = new Map<string, number>();
  for (const part of ['master', 'volume', 'filer', 's3'])
    for (const port of ['port', 'port.grpc']) ports.set(`${part}.${port}`, await freePort());
  const args = [
    'server',
    '-s3',
    '-s3.config=s3.json',
    '-s3.port.iceberg=0',
    '-dir=.',
    '-ip=127.0.0.1',
    '-ip.bind=127.0.0.1',
    '-master.volumeSizeLimitMB=256',
    '-volume.max=50',
  ];
  // Without these keys its filer would serve objects to anyone on the machine.
  const keys = ['SIGNING_KEY', 'SIGNING_READ_KEY', 'FILER_SIGNING_KEY', 'FILER_SIGNING_READ_KEY'].map(
    (name) => [`WEED_JWT_${name}`, secret()] as const,
  );
  const child = spawn(weed, [...args, ...[...ports].map(([flag, port]) => `-${flag}=${port}`)], {
    cwd: folder,
    detached: true,
    stdio: 'ignore',
    env: Object.fromEntries(keys),
  });
  tieToThisProcess(child, 'KILL');
  return { endpoint: `http://127.0.0.1:${ports.get('s3.port')}`, stop: () => stopChild(child, 0) };
}
