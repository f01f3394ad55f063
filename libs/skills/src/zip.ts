import { isUtf8 } from 'node:buffer';
import { buffer } from 'node:stream/consumers';
import { messageOf, Problem } from '@convoke/contracts';
import { fromBufferPromise, type Entry } from 'yauzl';
import { ZipFile } from 'yazl';
import { Gathering, isLitter, linkRefusal, MAX_SKILL_FILES, refusedSkill, type SkillFiles } from './files';

const MAX_ENTRIES = 20_000;
const TYPE_BITS = 0o170000;
const LINK = 0o120000;

/** Nothing is unpacked to disk, so a refused archive leaves nothing behind. */
export async function readZip(bytes: Buffer): Promise<SkillFiles> {
  const gathering = new Gathering();
  try {
    const zip = await fromBufferPromise(bytes);
    if (zip.entryCount > MAX_ENTRIES) throw refusedSkill(`it has over ${MAX_SKILL_FILES} files.`);
    for await (const entry of zip.eachEntry()) {
      const path = nameOf(entry);
      const mode = entry.externalFileAttributes >>> 16;
      if (path.endsWith('/') || isLitter(path)) continue;
      if ((mode & TYPE_BITS) === LINK) throw linkRefusal(path);
      if (entry.isEncrypted()) throw refusedSkill('the ZIP has a password. Pack it without one.');
      // The library stops an entry that turns out larger than it said.
      await gathering.add(path, entry.uncompressedSize, Boolean(mode & 0o100), async () =>
        buffer(await zip.openReadStreamPromise(entry)),
      );
    }
  } catch (error) {
    if (error instanceof Problem) throw error;
    const escaping = /^(?:invalid relative|absolute) path: (.*)/s.exec(messageOf(error))?.[1];
    throw refusedSkill(
      escaping
        ? `${JSON.stringify(escaping)} leads outside its folder.`
        : `it is no ZIP, or a damaged one (${messageOf(error)}).`,
    );
  }
  return gathering.finish();
}

/** macOS and `zip` write UTF-8 names without the flag that says so. */
const nameOf = ({ fileName, fileNameRaw }: Entry): string =>
  isUtf8(fileNameRaw) ? fileNameRaw.toString().replaceAll('\\', '/') : fileName;

export function writeZip(files: SkillFiles): Promise<Buffer> {
  const zip = new ZipFile();
  for (const [path, { bytes, executable }] of files)
    zip.addBuffer(bytes, path, { mode: executable ? 0o100755 : 0o100644 });
  zip.end();
  return buffer(zip.outputStream);
}
