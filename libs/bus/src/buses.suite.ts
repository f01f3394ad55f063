import { join } from 'node:path';
import { tempFolder, testRedisUrl } from '@convoke/testing';
import { openBlobStore } from '@convoke/workspace';
import { afterEach } from '@jest/globals';
import { Bus, type BusOptions } from './bus';
import { randomId } from './keys';

const ignore = () => {};
const folder = tempFolder();
const cleanups: (() => unknown)[] = [];
let prefix = `test-${randomId()}`;

afterEach(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
  prefix = `test-${randomId()}`;
});

/** What was started last is stopped first. */
export const atEnd = (cleanup: () => unknown): void => void cleanups.push(cleanup);

/** The buses of one test share a prefix, as replicas do, and no other test has it. */
export async function openBus(options: Partial<BusOptions> = {}): Promise<Bus> {
  const bus = await Bus.open({
    url: testRedisUrl(),
    prefix,
    partitions: 1,
    service: 'manager',
    attachedOnly: false,
    blobs: openBlobStore({ folder: join(folder, prefix) }),
    log: { debug: ignore, info: ignore, warn: ignore, error: ignore },
    ...options,
  });
  atEnd(() => bus.close());
  return bus;
}
