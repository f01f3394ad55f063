// Sets everything up, starts Redis and S3, finds a browser, and runs Jest. Arguments go to Jest.
// With none, the `*.slow.test.ts` suites are left to `npm run test:slow`.
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setUp } from './set-up.mjs';

setUp();
const { jestIn } = await import('./jest.mjs');
const { importSource } = await import('./bundle.mjs');
const { dockerAnswers, ensureSandbox, startTestRedis, startTestS3 } = await importSource(
  'libs/testing/src/servers.ts',
);
const { ensureChromium } = await importSource('libs/testing/src/chromium.ts');
const { ensureDeployTools } = await importSource('libs/testing/src/deploy-tools.ts');
const { requireToolchains } = await importSource('libs/testing/src/toolchains.ts');

const { CI } = process.env;
const folder = await mkdtemp(join(tmpdir(), 'convoke-test-'));
const args = process.argv.slice(2);
const { env, jest } = jestIn(folder, args.length > 0 ? args : ['(?<![.]slow)[.]test[.]ts$']);

const servers = [];
try {
  const docker = await dockerAnswers();
  await ensureSandbox();
  servers.push(await startTestRedis(folder, docker));
  const suites = (await jest(['--listTests'])).stdout.split('\n');
  const leftOut = [];
  /** Outside CI, suites whose program cannot be had are left out. */
  const provide = async (label, pattern, obtain) => {
    if (!suites.some((suite) => pattern.test(suite))) return;
    try {
      await obtain();
    } catch (error) {
      if (CI) throw error;
      leftOut.push({ pattern: pattern.source, note: `The ${label} suites were left out. ${error.message}` });
    }
  };
  await provide('S3', /\.s3\.test\.ts$/, async () => servers.push(await startTestS3(folder, docker)));
  await provide('browser', /\/test\/browser\//, ensureChromium);
  await provide('deployment', /\/test\/deploy\//, ensureDeployTools);
  await provide('language', /\/test\/languages\.slow\.test\.ts$/, requireToolchains);
  Object.assign(env, ...servers.map((server) => server.env));

  const report = join(folder, 'report.json');
  const without = leftOut.flatMap(({ pattern }) => ['--testPathIgnorePatterns', pattern]);
  const { failed } = await jest(['--json', '--outputFile', report, ...without], {
    stdio: 'inherit',
    reject: false,
  });
  const counts = JSON.parse(await readFile(report, 'utf8'));
  console.log(
    `${counts.numPassedTests} passed, ${counts.numFailedTests + counts.numRuntimeErrorTestSuites} failed`,
  );
  for (const { note } of leftOut) console.error(note);
  if (failed || (CI && counts.numPendingTests > 0)) process.exitCode = 1;
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  await Promise.all(servers.map((server) => server.stop()));
  await rm(folder, { recursive: true, force: true });
}
