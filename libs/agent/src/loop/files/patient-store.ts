import type { Bus } from '@convoke/bus';
import type { BlobStore, Files } from '@convoke/workspace';

const REPEATABLE = new Set<PropertyKey>([
  'put',
  'copy',
  'move',
  'get',
  'stream',
] satisfies (keyof BlobStore)[]);
const TAKES_ROOM = new Set<PropertyKey>(['put', 'copy'] satisfies (keyof BlobStore)[]);

/**
 * The blob store as a turn uses it: a call waits while the store is away or the disk is full, so that a tool which
 * has had its effect still records its result. It leaves the last room on a disk to Redis.
 */
export function patientStore(store: BlobStore, { outages }: Bus, outlast: Files['outlast']): BlobStore {
  return new Proxy(store, {
    get(_, name: keyof BlobStore) {
      if (typeof store[name] !== 'function') return Reflect.get(store, name) as unknown;
      const method = store[name].bind(store) as (...args: unknown[]) => Promise<unknown>;
      if (!REPEATABLE.has(name)) return method;
      return (...args: unknown[]) =>
        outlast(() => (TAKES_ROOM.has(name) && outages.requireRoom(), method(...args)));
    },
  });
}
