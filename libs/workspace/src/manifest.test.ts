import type { FileEntry } from '@convoke/contracts';
import { tempFolder } from '@convoke/testing';
import { expect, jest, test } from '@jest/globals';
import fc from 'fast-check';
import { FolderStore } from './folder-store';
import { blobsNamedBy, loadManifest, saveManifest, saveManifestOver, saveNextManifest } from './manifest';

const note = (text: string): FileEntry => ({ type: 'text', text });
const sorted = (entries: Map<string, FileEntry>) => [...entries].sort(([a], [b]) => (a < b ? -1 : 1));

test('every generation reads back as it was saved, from the blobs that it names alone', async () => {
  const edit = fc.tuple(fc.constantFrom(...'abcdefghijkl'), fc.option(fc.string(), { freq: 4 }));
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.array(edit, { maxLength: 3 }), { minLength: 35, maxLength: 40 }),
      async (steps) => {
        const store = new FolderStore(tempFolder());
        const files = new Map<string, FileEntry>([...'mnopqrstuvwxyz'].map((path) => [path, note(path)]));
        let key: string | null = null;
        for (const edits of steps) {
          for (const [path, text] of edits) {
            if (text === null) files.delete(path);
            else files.set(path, note(text));
          }
          key = await saveNextManifest(store, 'p', files, key);
          expect([...(await loadManifest(store, key))]).toEqual(sorted(files));
        }
        const copy = new FolderStore(tempFolder());
        for (const name of [key ?? '', ...(await blobsNamedBy(store, key ?? ''))])
          await copy.put(name, await store.get(name));
        expect([...(await loadManifest(copy, key))]).toEqual(sorted(files));
      },
    ),
    { seed: 1, numRuns: 4 },
  );
});

test('a tree that grows by a file at a time takes room in line with its files, and few reads', async () => {
  const folder = tempFolder();
  const store = new FolderStore(folder);
  const put = jest.spyOn(store, 'put');
  const written = () => put.mock.calls.reduce((sum, [, bytes]) => sum + bytes.length, 0);
  const files = new Map<string, FileEntry>();
  let [key, atTwenty] = ['', 0];
  for (let turn = 1; turn <= 200; turn++) {
    key = await saveNextManifest(store, 'p', files.set(`file-${turn}`, note(`text ${turn}`)), key);
    if (turn === 20) atTwenty = written();
  }
  expect(written() / atTwenty).toBeLessThan(12);

  const cold = new FolderStore(folder);
  const get = jest.spyOn(cold, 'get');
  expect((await loadManifest(cold, key)).size).toBe(200);
  expect(get.mock.calls.length).toBeLessThanOrEqual(31);
});

test('a manifest can rest on a folder of another, but a generation never on another prefix', async () => {
  const store = new FolderStore(tempFolder());
  const team = new Map(['shared/a', 'shared/b', 'shared/c', 'own'].map((path) => [path, note(path)]));
  const manifest = await saveManifest(store, 'team', team);
  const files = new Map([...'abcd'].map((name) => [`t/${name}`, note(`shared/${name}`)]));
  const key = await saveManifestOver(store, 'p', files, [{ manifest, from: 'shared/', at: 't/' }]);
  expect([await loadManifest(store, key), await blobsNamedBy(store, key)]).toEqual([files, [manifest]]);
  expect(await blobsNamedBy(store, await saveNextManifest(store, 'p', team, manifest))).toEqual([]);
});
