import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { importSource } from './bundle.mjs';

/** Lends `work` a fresh folder and an S3 on loopback. The folder is kept if the script has failed. */
export async function withS3(work) {
  const { startTestS3 } = await importSource('libs/testing/src/servers.ts');
  const folder = await mkdtemp(join(tmpdir(), 'convoke-faults-'));
  const server = await startTestS3(folder, false);
  try {
    await work({ folder, s3: JSON.parse(server.env.TEST_S3) });
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  }
  await server.stop();
  await rm(process.exitCode ? join(folder, 's3') : folder, { recursive: true, force: true });
  if (process.exitCode) console.error(`The services' logs and what else was gathered are in ${folder}`);
}
