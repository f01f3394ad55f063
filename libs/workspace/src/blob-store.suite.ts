import { randomBytes, randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { FileEntry } from '@convoke/contracts';
import { until } from '@convoke/testing';
import { afterEach, beforeEach, expect, it } from '@jest/globals';
import type { BlobStore, StoredBlob } from './blob-store';
import { openBlobStore } from './open-blob-store';
import { storeStream, streamEntry } from './content';
import { sha256 } from './entries';
import { loadManifest, saveManifest } from './manifest';

/** The promises that every blob store keeps. */
export function blobStoreSuite(place: () => Parameters<typeof openBlobStore>[0]): void {
  let options: ReturnType<typeof place>;
  let store: BlobStore;
  let key: string;

  beforeEach(() => {
    options = place();
    store = openBlobStore(options);
    key = `runs/${randomUUID()}/blob`;
  });
  afterEach(() => store.close());

  it('passes its own check', async () => {
    await expect(store.check()).resolves.toBeUndefined();
  });

  it('keeps every blob of a batch, and nothing else', async () => {
    const contents = [...Array.from({ length: 150 }, () => randomBytes(20)), randomBytes(300_000)];
    const blobs = contents.map((bytes, index): [string, Buffer] => [`${key}/${index}`, bytes]);
    await store.putAll(Readable.from([...blobs, ...blobs.slice(0, 2)]));
    const listed = await Readable.from(store.list(key)).toArray();
    expect(listed).toHaveLength(blobs.length);
    for (const [each, bytes] of blobs) expect(bytes.equals(await store.get(each))).toBe(true);
  });

  it.each([0, 1, 3_000_000])('returns %d bytes as they were put, whole and as a stream', async (size) => {
    const bytes = randomBytes(size);
    await store.put(key, bytes);
    expect(bytes.equals(await store.get(key))).toBe(true);
    expect(bytes.equals(await buffer(await store.stream(key)))).toBe(true);
  });

  it.each([0, 70_000, 9_000_000])(
    'stores a stream of %d bytes under its hash, and nothing else',
    async (size) => {
      const bytes = randomBytes(size);
      const chunks = Array.from({ length: Math.ceil(size / 50_000) }, (_, index) =>
        bytes.subarray(index * 50_000, (index + 1) * 50_000),
      );
      const blob = `${key}/${sha256(bytes)}`;
      const entry = await storeStream(store, key, Readable.from(chunks), true);
      expect(entry).toEqual({ type: 'blob', blob, size, executable: true });
      expect(await Readable.from(store.list(key)).toArray()).toMatchObject([{ key: blob }]);
      await store.copy(blob, `${key}/a copy`);
      expect(bytes.equals(await store.get(`${key}/a copy`))).toBe(true);
      if (size === 0) return;
      const tail = await buffer(await streamEntry(store, entry, { start: size - 10, end: size - 2 }));
      expect(tail).toEqual(bytes.subarray(-10, -1));
    },
  );

  it("keeps nothing of a stream that breaks off, and throws the stream's own error", async () => {
    function* breaking() {
      yield Buffer.alloc(9_000_000);
      throw new Error('The sender left');
    }
    await expect(store.putStream(`${key}/a`, Readable.from(breaking()))).rejects.toThrow(/^The sender left/);
    await expect(store.get(`${key}/a`)).rejects.toMatchObject({ kind: 'not_found' });
  });

  it('keeps a blob whole when several put it at once', async () => {
    const bytes = randomBytes(200_000);
    await Promise.all(Array.from({ length: 6 }, () => store.put(key, bytes)));
    expect(bytes.equals(await store.get(key))).toBe(true);
  });

  it('lists what lies under a prefix, and no longer what is removed', async () => {
    const listed = async () => {
      const found: StoredBlob[] = [];
      for await (const blob of store.list(key)) found.push(blob);
      return found.sort((a, b) => a.key.localeCompare(b.key));
    };
    expect(await listed()).toEqual([]);
    for (const name of ['/a', '/deep/b', '-beside']) await store.put(key + name, Buffer.of(1));
    const [first, second, ...rest] = await listed();
    expect([first?.key, second?.key, rest]).toEqual([`${key}/a`, `${key}/deep/b`, []]);
    await until('putting it again renews its time', async () => {
      await store.put(`${key}/a`, Buffer.of(1));
      return Number((await listed())[0]?.putAtMs) > Number(first?.putAtMs);
    });
    await store.remove(`${key}/a`);
    await store.remove(`${key}/a`);
    expect(await listed()).toEqual([second]);
  });

  it('shows a blob to another service', async () => {
    await store.put(key, Buffer.from('shared'));
    const other = openBlobStore(options);
    expect(String(await other.get(key).finally(() => other.close()))).toBe('shared');
  });

  it.each(['get', 'stream'] as const)('names the missing key when asked to %s one', async (read) => {
    await expect(store[read](key)).rejects.toMatchObject({
      kind: 'not_found',
      message: expect.stringContaining(key),
    });
  });

  it('removes all under a prefix, and nothing whose name only begins the same', async () => {
    const [gone, kept] = [
      [`${key}/a`, `${key}/deep/b`],
      [`${key}-2/a`, `${key}2`],
    ];
    await Promise.all([...gone, ...kept].map((each) => store.put(each, Buffer.from(each))));
    await store.removeAll(key);
    for (const each of gone) await expect(store.get(each)).rejects.toMatchObject({ kind: 'not_found' });
    for (const each of kept) expect(String(await store.get(each))).toBe(each);
    await expect(store.removeAll(key)).resolves.toBeUndefined();
  });

  it('stores a tree under one key, whatever the order of its files', async () => {
    const files: [string, FileEntry][] = [
      ['café/a.md', { type: 'text', text: 'a' }],
      ['b', { type: 'link', target: 'café/a.md' }],
    ];
    const manifest = await saveManifest(store, key, files);
    expect(await saveManifest(store, key, files.toReversed())).toBe(manifest);
    expect([...(await loadManifest(store, manifest))]).toEqual(files.toReversed());
  });
}
