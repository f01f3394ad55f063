import { posix } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { DOMParser, type Element } from '@xmldom/xmldom/lib/index.js';
import { fromBufferPromise } from 'yauzl';
import { ZipFile } from 'yazl';

const MAX_UNPACKED_MB = 100;
const MAX_ENTRIES = 20_000;
/** Pictures, films and embedded files hold no text, and are most of a large file. */
const TEXT_PART = /\.(xml|rels|vml)$|^mimetype$|^xl\/(worksheets\/)?[^/]+\.bin$/i;

/** Its message follows the file's name. */
export class Unreadable extends Error {}

export const hasPassword = () => new Unreadable('is protected by a password. Ask for a copy without one.');

/** The parts of an Office file's ZIP, by name. */
export type Parts = Map<string, Buffer>;

export async function unpack(bytes: Buffer): Promise<Parts> {
  const tooLarge = (limit: string) =>
    new Unreadable(`unpacks to over ${limit}. Use a command on it, or split it.`);
  const zip = await fromBufferPromise(bytes);
  if (zip.entryCount > MAX_ENTRIES) throw tooLarge(`${MAX_ENTRIES} parts`);
  const parts: Parts = new Map();
  let room = MAX_UNPACKED_MB * 2 ** 20;
  for await (const entry of zip.eachEntry()) {
    if (entry.isEncrypted() || entry.fileName === 'encrypted-package') throw hasPassword();
    if (!TEXT_PART.test(entry.fileName)) continue;
    // The library stops an entry that turns out larger than it said.
    if ((room -= entry.uncompressedSize) < 0) throw tooLarge(`${MAX_UNPACKED_MB} MB of text`);
    parts.set(entry.fileName, await buffer(await zip.openReadStreamPromise(entry)));
  }
  if (parts.get('META-INF/manifest.xml')?.includes('encryption-data')) throw hasPassword();
  return parts;
}

/** The libraries unpack with no bound, so they get a ZIP of what has been measured. */
export function repack(parts: Parts): Promise<Buffer> {
  const zip = new ZipFile();
  for (const [name, bytes] of parts) zip.addBuffer(bytes, name, { compress: false });
  zip.end();
  return buffer(zip.outputStream);
}

export function xmlOf(parts: Parts, name: string): Element {
  const bytes = parts.get(name);
  if (!bytes) throw new Error(`it lacks ${name}`);
  const fail = (message: string) => {
    throw new Error(`${name}: ${message.split('\n')[0]}`);
  };
  const parser = new DOMParser({ errorHandler: { warning() {}, error: fail, fatalError: fail } });
  return parser.parseFromString(new TextDecoder().decode(bytes), 'text/xml').documentElement;
}

/** Names are compared without their namespace, which differs between the strict and the usual form of a format. */
export const descendants = (element: Element, name: string): Element[] =>
  Array.from(element.getElementsByTagNameNS('*', name));

export const childrenOf = (element: Element | undefined, name?: string): Element[] =>
  Array.from(element?.childNodes ?? []).filter(({ localName }) => localName && (!name || localName === name));

export interface Relation {
  id: string;
  /** The last word of its type, such as `notesSlide`. */
  type: string;
  part: string;
}

/** The parts that a part refers to. The package's own are those of ''. */
export function relationsOf(parts: Parts, name: string): Relation[] {
  const folder = posix.dirname(name);
  const list = posix.join(folder, '_rels', `${posix.basename(name)}.rels`);
  if (!parts.has(list)) return [];
  return descendants(xmlOf(parts, list), 'Relationship').map((relation) => ({
    id: relation.getAttribute('Id') ?? '',
    type: posix.basename(relation.getAttribute('Type') ?? ''),
    part: posix.resolve('/', folder, relation.getAttribute('Target') ?? '').slice(1),
  }));
}
