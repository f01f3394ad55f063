import { expect, it } from '@jest/globals';
import { Settings } from './settings';

const settingsOf = (env: NodeJS.ProcessEnv = {}) =>
  new Settings({ REDIS_URL: 'redis://127.0.0.1:6379', CONVOKE_SECRET_KEY: 'a long enough secret', ...env });

it('listens on loopback and keeps files in a folder unless told otherwise', () => {
  const settings = settingsOf({ CONVOKE_HOME: '/srv/convoke', CONVOKE_LISTEN: '', S3_BUCKET: ' ' });
  expect(settings.values.CONVOKE_LISTEN).toBe('127.0.0.1:18790');
  expect(settings.blobStore).toEqual({ folder: '/srv/convoke/blobs' });
});

it('names every missing variable at once, with what to do', () => {
  expect(() => new Settings({})).toThrow(
    /^REDIS_URL: is not set\. Set it to your Redis.*\nCONVOKE_SECRET_KEY: is not set\. Set it to one long/,
  );
});

it.each([
  ['CONVOKE_SECRET_KEY', 'short', 'needs 16 characters or more'],
  ['CONVOKE_REDIS_PREFIX', '{a}', 'takes letters, digits'],
  ['CONVOKE_PARTITIONS', '257', '256'],
  ['CONVOKE_CONCURRENCY', 'many', 'number'],
  ['CONVOKE_LEASE', '8', 'such as 30s'],
  ['CONVOKE_LEASE', '0s', 'longer than zero'],
  ['LOG_LEVEL', 'loud', 'debug'],
])('refuses %s=%s and says what it takes', (name, value, advice) => {
  expect(() => settingsOf({ [name]: value })).toThrow(new RegExp(`^${name}: .*${advice}`));
});

it('reads durations, numbers, switches and levels as people write them', () => {
  const settings = settingsOf({
    CONVOKE_LEASE: '1m30s',
    CONVOKE_PARTITIONS: '4',
    CONVOKE_ATTACHED_ONLY: 'Yes',
    LOG_LEVEL: 'DEBUG',
  });
  expect(settings.leaseMs).toBe(90_000);
  expect(settings.values).toMatchObject({
    CONVOKE_PARTITIONS: 4,
    CONVOKE_ATTACHED_ONLY: true,
    LOG_LEVEL: 'debug',
  });
});

it('refuses an S3 endpoint without a bucket, rather than keep files in a folder', () => {
  expect(() => settingsOf({ S3_ENDPOINT: 'http://127.0.0.1:9000' }).blobStore).toThrow(
    'S3_ENDPOINT is set and S3_BUCKET is not',
  );
});
