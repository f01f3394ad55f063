// Runs the suites that start the six services in their own process, deployed in another way. Further arguments go to Jest.
// Usage: node scripts/test-deployment.mjs cluster|sentinel|isolated [PATTERN]
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setUp } from './set-up.mjs';

const STARTS_SERVICES = /Stack\.start\(|\bstartTeams\(|\bchatting\b|\bconformance\(/;
/** These bring servers of their own, or a browser. */
const OWN_WAY = /\/test\/(redis|browser)\/|\.s3\.test\.ts$/;

setUp();
const { jestIn } = await import('./jest.mjs');
const { importSource } = await import('./bundle.mjs');
const { DEPLOYMENTS } = await importSource('libs/testing/src/deployments.ts');
const { ensureSandbox } = await importSource('libs/testing/src/servers.ts');

const [name, ...args] = process.argv.slice(2);
const patterns = args.splice(
  0,
  [...args, '-'].findIndex((arg) => arg.startsWith('-')),
);
const folder = await mkdtemp(join(tmpdir(), 'convoke-test-'));
const { env, jest } = jestIn(folder);
try {
  const suites = [];
  for (const suite of (await jest(['--listTests', ...patterns])).stdout.split('\n').filter(Boolean))
    if (!OWN_WAY.test(suite) && STARTS_SERVICES.test(await readFile(suite, 'utf8'))) suites.push(suite);
  if (suites.length === 0) throw new Error('No suite that matches starts the services.');
  await ensureSandbox();
  const deployment = await DEPLOYMENTS[name](folder);
  Object.assign(env, deployment.env);
  const { failed } = await jest([...args, '--runTestsByPath', ...suites], {
    stdio: 'inherit',
    reject: false,
  });
  await deployment.stop();
  if (failed) process.exitCode = 1;
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  await rm(folder, { recursive: true, force: true });
}
