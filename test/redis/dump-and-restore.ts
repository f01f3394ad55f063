import { randomUUID } from 'node:crypto';
import { connectFirst, dumpPartition, Keys, restorePartition, SILENT_LOG } from '@convoke/bus';
import { expect } from '@jest/globals';
import { atEnd } from '../support/clean-up';

/** Copies each partition to another prefix. Its key changes during the dump, which only its own server can tell. */
export async function expectDumpAndRestore(url: string, partitions: number): Promise<void> {
  const redis = await connectFirst(url, SILENT_LOG);
  atEnd(() => redis.disconnect());
  const [from, to] = [new Keys(randomUUID(), partitions), new Keys(randomUUID(), partitions)];
  for (const partition of from.allPartitions) {
    await redis.set(from.in(partition, 'key'), 'early');
    let isChanged = false;
    for await (const steps of dumpPartition(redis, from, partition)) {
      await restorePartition(redis, to, partition, steps);
      if (!isChanged) await redis.set(from.in(partition, 'key'), 'late');
      isChanged = true;
    }
    expect(await redis.get(to.in(partition, 'key'))).toBe('late');
  }
}
