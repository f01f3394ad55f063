import { buffer } from 'node:stream/consumers';
import { asLines, inScratchFolder } from '@convoke/git';
import { PACK_HEADER_BYTES, packs, type StoredBundle } from '@convoke/domain/workspaces';
import { strideOf, unlessMissing } from '@convoke/workspace';
import { Objects } from './objects';
import type { RunRepository } from './run-repository';

/** A pack of the conversation's earlier work. The packs that one run begins with share no object. */
export interface CarriedPack {
  key: string;
  generation: number;
}

function headerFor(count: number): Buffer {
  const header = Buffer.from('PACK\0\0\0\x02\0\0\0\0');
  header.writeUInt32BE(count, PACK_HEADER_BYTES - 4);
  return header;
}

/** Each pack is given as its bytes or by its key. */
function objectIdsIn({ blobs }: Objects, all: (Buffer | string)[]): Promise<Set<string>> {
  return inScratchFolder(async (folder) => {
    const scratch = new Objects(folder, blobs, '');
    await scratch.create();
    for (const pack of all) await scratch.addPack(typeof pack === 'string' ? await blobs.stream(pack) : pack);
    return new Set(
      await scratch.git.lines(['cat-file', '--batch-all-objects', '--batch-check=%(objectname)']),
    );
  });
}

const packOf = ({ git }: Objects, ids: string[]) =>
  git.stream(['pack-objects', '--quiet', '--stdout'], { input: asLines(ids) });

/** A bundle's prerequisites and refs, up to the empty line that ends them. */
async function headOf(bundle: AsyncIterable<Uint8Array>): Promise<Buffer> {
  let read = Buffer.alloc(0);
  for await (const chunk of bundle) {
    read = Buffer.concat([read, chunk]);
    if (read.includes('\n\n')) break;
  }
  return read.subarray(0, read.indexOf('\n\n') + 2);
}

/**
 * Splits all the earlier work, which `objects` already holds, into packs that the last run had and one with the rest.
 * Generations rest on one another as a manifest's do.
 */
export async function splitWork(
  objects: Objects,
  work: Buffer,
  earlier: CarriedPack[],
): Promise<{ bytes: Buffer; generation: number }[]> {
  const generation = (earlier.at(-1)?.generation ?? 0) + 1;
  const reused = earlier.filter((each) => each.generation <= generation - strideOf(generation));
  const kept = await unlessMissing(
    Promise.all(reused.map(async (each) => ({ ...each, bytes: await objects.blobs.get(each.key) }))),
  );
  if (!kept?.length) return [{ bytes: work, generation }];
  const [wanted, had] = await Promise.all([
    objectIdsIn(objects, [work]),
    objectIdsIn(
      objects,
      kept.map(({ bytes }) => bytes),
    ),
  ]);
  // Work that is left behind must not reach the caller in a later bundle.
  if ([...had].some((id) => !wanted.has(id))) return [{ bytes: work, generation }];
  const rest = [...wanted].filter((id) => !had.has(id));
  return [...kept, { bytes: await buffer(packOf(objects, rest)), generation }];
}

/** Stores a bundle of these refs. It holds earlier runs' work too, since the caller may not have their branches. */
export async function storeBundle(repository: RunRepository, refs: string[]): Promise<StoredBundle> {
  const { bus, run, record } = repository.parts;
  const { objects } = repository;
  if (refs.length === 0) return { bundle: null };
  const revisions = [...refs, `^${record.known ?? record.base}`];
  const whole = objects.git.stream(['bundle', 'create', '--quiet', '-', ...revisions]);
  const carried = record.carried?.length ?? 0;
  if (carried === 0) return { bundle: await repository.store(whole) };

  const had = await objectIdsIn(objects, await bus.read.items(packs(run), 1, carried));
  const wanted = await objects.git.lines(['rev-list', '--objects', '--no-object-names', ...revisions, '--']);
  const rest = wanted.filter((id) => !had.has(id));
  return {
    bundle: await repository.store(Buffer.concat([await headOf(whole), headerFor(had.size + rest.length)])),
    bundle_rest: { carried, pack: await repository.store(packOf(objects, rest)) },
  };
}
