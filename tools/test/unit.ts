// Runs the tests that need no server and no build. Arguments go to Jest.
import { mkdtemp, rm } from 'node:fs/promises';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { jestIn } from './jest';

/** The end-to-end suites, and those whose names say that they need a server, git or much time. */
const NOT_UNIT = ['<rootDir>/test/', '[.](redis|s3|git|slow)[.]test[.]ts$'];

const folder = await mkdtemp(join(tmpdir(), 'convoke-test-'));
try {
  const args = process.argv.slice(2);
  // These tests seldom wait, so more workers than cores would only load the same modules again.
  const workers = args.some((arg) => /^(-w|-i$|--maxWorkers|--runInBand)/.test(arg))
    ? []
    : [`--maxWorkers=${availableParallelism()}`];
  const { failed } = await jestIn(folder).jest(
    [...args, ...workers, '--testPathIgnorePatterns', ...NOT_UNIT],
    {
      stdio: 'inherit',
      reject: false,
    },
  );
  if (failed) process.exitCode = 1;
} finally {
  await rm(folder, { recursive: true, force: true });
}
