// Each race is staged: the other party acts at the one moment at which it would do harm.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { createServer, request as forward } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { Bus, SILENT_LOG } from '@convoke/bus';
import { collectBlobs } from '@convoke/manager';
import { Backups } from '@convoke/domain/housekeeping';
import { RUN_INDEX } from '@convoke/domain/runs';
import { tempFolder, testRedisUrl, testS3, until } from '@convoke/testing';
import { openBlobStore, saveManifest, sha256, type BlobStore, type StoredBlob } from '@convoke/workspace';
import { CreateBucketCommand, S3Client } from '@aws-sdk/client-s3';
import { describe, expect, test } from '@jest/globals';
import { atEnd } from './support/clean-up';

const PREFIX = 'team-00/shared';
const BYTES = Buffer.from('Needed after all');
const KEY = `${PREFIX}/${sha256(BYTES)}`;
const ENTRY = { type: 'blob', blob: KEY, size: BYTES.length } as const;

type Hook = (method: string, key: string) => Promise<unknown> | undefined;

/** A bucket of this file's own, emptied, behind a proxy that can hold a request back. */
const bucket = `collection-${randomUUID()}`;
async function inBucket(before: Hook = () => undefined): Promise<BlobStore> {
  const { S3_ENDPOINT, AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = testS3();
  const proxy = createServer((request, response) => {
    const { method = '', url = '', headers } = request;
    void Promise.resolve(before(method, url.slice(bucket.length + 2).replace(/\?.*/, ''))).then(() =>
      request.pipe(
        forward(S3_ENDPOINT + url, { method, headers }, (answer) =>
          answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)),
        ),
      ),
    );
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const s3 = { bucket, region: 'us-east-1', credentials: { accessKeyId, secretAccessKey } };
  const client = new S3Client({ ...s3, endpoint: S3_ENDPOINT, forcePathStyle: true });
  await client.send(new CreateBucketCommand({ Bucket: bucket })).catch(() => {});
  client.destroy();
  const endpoint = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  const store = openBlobStore({ folder: '', s3: { ...s3, endpoint } });
  atEnd(() => (store.close(), proxy.close().closeAllConnections()));
  await store.removeAll('');
  return store;
}

const listed = async (store: BlobStore, also?: { retired: boolean }) =>
  (await Readable.from(store.list(PREFIX, also)).toArray()) as StoredBlob[];

/** An installation with an unused blob, and a run that began after it. */
async function installation(blobs: BlobStore) {
  const bus = await Bus.open({
    url: testRedisUrl(),
    prefix: `test-${randomUUID()}`,
    service: 'manager',
    attachedOnly: false,
    blobs,
    log: SILENT_LOG,
  });
  atEnd(() => bus.close());
  await blobs.put(KEY, BYTES);
  // S3 counts in seconds.
  const beganMs = Math.floor(Date.now() / 1000) * 1000 + 1000;
  await until('the next second has begun', () => Date.now() > beganMs + 50);
  await bus.transact('run-00', (change) =>
    change.index(RUN_INDEX, `${new Date(beganMs).toISOString()} run-00`),
  );

  /** `meanwhile` comes after the blob is judged unused, and before anything is done to it. */
  const collect = (meanwhile: () => Promise<unknown> = () => Promise.resolve()) => {
    const retire = (blob: StoredBlob) => meanwhile().then(() => blobs.retire(blob));
    return collectBlobs(bus, Object.assign(Object.create(blobs) as BlobStore, { retire }), 0);
  };
  async function expectKept(): Promise<void> {
    for (let further = 0; further < 3; further++) {
      expect(await blobs.get(KEY)).toEqual(BYTES);
      await collect();
    }
    expect(await listed(blobs)).toContainEqual(expect.objectContaining({ key: KEY }));
  }
  return { bus, collect, expectKept };
}

describe.each([
  ['a folder', () => Promise.resolve(openBlobStore({ folder: tempFolder() }))],
  ['a bucket', () => inBucket()],
])('collection in %s', (_, open) => {
  test('deletes an unused blob the second time, and not while a backup is taken', async () => {
    const blobs = await open();
    const { bus, collect } = await installation(blobs);
    const backups = new Backups(bus.redis, bus.keys.prefix);
    await backups.hold('token');
    await expect(collect()).rejects.toThrow('A backup is being taken');
    expect(await listed(blobs)).toHaveLength(1);
    await backups.end('token');

    expect(await collect()).toBe(1);
    expect([await listed(blobs), await blobs.get(KEY)]).toEqual([[], BYTES]);
    await collect();
    expect(await listed(blobs, { retired: true })).toEqual([]);
    await expect(blobs.get(KEY)).rejects.toMatchObject({ kind: 'not_found' });
  });

  test.each<[string, (blobs: BlobStore) => Promise<unknown>]>([
    ['is stored again', (blobs) => blobs.put(KEY, BYTES)],
    ['a new manifest names', (blobs) => saveManifest(blobs, PREFIX, [['a', ENTRY]])],
  ])('keeps a blob that %s while it runs', async (_, use) => {
    const blobs = await open();
    const { collect, expectKept } = await installation(blobs);
    expect(await collect(() => use(blobs))).toBe(1);
    await expectKept();
  });
});

test('collection keeps a blob that is stored again while its delete is on the way to the bucket', async () => {
  let [armed, raced] = [false, false];
  const blobs: BlobStore = await inBucket((method, key) => {
    if (method !== 'DELETE' || key !== KEY || !armed) return undefined;
    raced = true;
    return blobs.put(KEY, BYTES);
  });
  const { collect, expectKept } = await installation(blobs);
  armed = true;
  await collect();
  armed = false;
  expect(raced).toBe(true);
  await expectKept();
});

test('collection deletes what a writer that died left a day ago, and not what one is writing', async () => {
  const folder = tempFolder();
  const { collect } = await installation(openBlobStore({ folder }));
  const [old, recent] = [`upload.${randomUUID()}`, `upload.${randomUUID()}`];
  mkdirSync(join(folder, 'skills'));
  for (const name of [old, recent]) writeFileSync(join(folder, 'skills', name), 'Half');
  utimesSync(join(folder, 'skills', old), 1, 1);
  await collect();
  expect(readdirSync(join(folder, 'skills'))).toEqual([recent]);
});
