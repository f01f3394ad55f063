import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startTestS3 } from '@convoke/testing/servers';

type Settings = Record<string, string>;

/** An S3 on loopback, and the variables that point Convoke at it. */
export async function startS3(folder: string) {
  const server = await startTestS3(folder, false);
  return { settings: JSON.parse(server.env.TEST_S3 as string) as Settings, stop: () => server.stop() };
}

/** Lends `work` a fresh folder and an S3 on loopback. The folder is kept if the tool has failed. */
export async function withS3(work: (lent: { folder: string; s3: Settings }) => Promise<void>): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), 'convoke-faults-'));
  const server = await startS3(folder);
  try {
    await work({ folder, s3: server.settings });
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  }
  await server.stop();
  await rm(process.exitCode ? join(folder, 's3') : folder, { recursive: true, force: true });
  if (process.exitCode) console.error(`The services' logs and what else was gathered are in ${folder}`);
}
