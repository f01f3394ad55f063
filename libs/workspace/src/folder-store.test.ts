import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { tempFolder } from '@convoke/testing';
import { expect, it } from '@jest/globals';
import { openBlobStore } from './blob-store';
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
    message: expect.stringMatching(/^Cannot keep files in .*set CONVOKE_HOME/),
  });
});
