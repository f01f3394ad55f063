import { readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Problem } from '@convoke/contracts';
import { tempFolder } from '@convoke/testing';
import { expect, it } from '@jest/globals';
import { openBlobStore } from './open-blob-store';
import { blobStoreSuite } from './blob-store.suite';

blobStoreSuite(() => ({ folder: join(tempFolder(), 'blobs') }));

it('says what to mend when its folder can no longer be written', async () => {
  const folder = tempFolder();
  const store = openBlobStore({ folder });
  await store.check();
  await rm(folder, { recursive: true });
  await writeFile(folder, 'a file in its place');
  await expect(store.check()).rejects.toMatchObject({
    kind: 'unavailable',
    message: expect.stringMatching(/^Cannot keep files in .*use another folder/),
  });
});

it('shows no blob of a batch before all are flushed, and leaves nothing of one that fails', async () => {
  const folder = tempFolder();
  const store = openBlobStore({ folder });
  async function* failing(): AsyncGenerator<[string, Buffer]> {
    yield ['a/first', Buffer.from('1')];
    await expect(store.get('a/first')).rejects.toMatchObject({ kind: 'not_found' });
    throw new Problem('invalid', 'The source broke');
  }
  await expect(store.putAll(failing())).rejects.toThrow(/^The source broke/);
  expect(await readdir(join(folder, 'a'))).toEqual([]);
});
