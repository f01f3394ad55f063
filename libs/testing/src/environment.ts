import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

function given(name: string): string {
  const value = process.env[name];
  if (!value)
    throw new Error(
      `${name} is not set. Run tests with \`npm test -- <pattern>\`, which starts their servers. Under apps/ or libs/, end the name of a suite that needs one in .redis.test.ts or .s3.test.ts.`,
    );
  return value;
}

export const testRedisUrl = (): string => given('TEST_REDIS_URL');

/** The variables that point Convoke at the tests' bucket. */
export const testS3 = () =>
  JSON.parse(given('TEST_S3')) as Record<
    'S3_BUCKET' | 'S3_ENDPOINT' | 'AWS_ACCESS_KEY_ID' | 'AWS_SECRET_ACCESS_KEY',
    string
  >;

const unpacked = (name: string) => JSON.parse(process.env[name] ?? '{}') as NodeJS.ProcessEnv;

/** The certificates, proxy and mirror by which this machine reaches package registries, for the few tests that do. */
export const registryEnv = (): NodeJS.ProcessEnv => unpacked('TEST_REGISTRIES');

/** Each of Jest's workers has its own. A benchmark has none, so that it measures what users run. */
const WRITES_REPORT =
  process.env.JEST_WORKER_ID &&
  process.env.TEST_FOLDER &&
  join(process.env.TEST_FOLDER, `undeclared-writes-${process.pid}`);

/** The writes that services have been refused since the last call, in this process or one that it started. */
export function takeUndeclaredWrites(): string {
  if (!WRITES_REPORT || !existsSync(WRITES_REPORT)) return '';
  const report = readFileSync(WRITES_REPORT, 'utf8');
  rmSync(WRITES_REPORT);
  return report;
}

/** Enough to find programs, and no key, endpoint or setting of whoever runs the tests. */
export function cleanEnv(extra: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  const { PATH, HOME, XDG_CACHE_HOME, TMPDIR } = process.env;
  return {
    PATH,
    HOME,
    XDG_CACHE_HOME,
    TMPDIR,
    ...unpacked('TEST_TOOLCHAINS'),
    CONVOKE_ENV_FILES: 'false',
    CONVOKE_CHECK_WRITES: WRITES_REPORT,
    ...extra,
  };
}

/** A folder with these files, which is removed when the tests end. */
export function tempFolder(files: Record<string, string | Buffer> = {}): string {
  const folder = mkdtempSync(join(given('TEST_FOLDER'), 't-'));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}
