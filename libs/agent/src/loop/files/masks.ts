import { isUtf8 } from 'node:buffer';
import { listOf, Problem, type FileChange, type FileEntry } from '@convoke/contracts';
import type { OpenCall } from '@convoke/domain/actors';
import { MASK, restoreMasks } from '@convoke/secrets';
import { decodeUtf16, encodeUtf16, entrySize, Files, utf16Of } from '@convoke/workspace';
import type { ToolResult } from '../../tools/tool';
import { MAX_READ_BYTES } from '../../tools/files/text';
import type { Turn } from '../turn';

/** A new file is a copy of another if each has this share of its lines in the other. */
const COPY_SHARE = 0.6;
const MAX_NAMED_PATHS = 10;
const READING_TOOLS = ['read_file', 'search_files'];

/** A mask gets into a file only through the model's own words. */
const writesMask = (call: OpenCall) => JSON.stringify(call.arguments).includes(MASK);

/**
 * Files as the model is shown them. A page can then not end in half a credential, and an edit finds the text that the
 * model has read. Commands get the files as they are.
 */
export function asShownTo({ services: { secrets } }: Turn, call: OpenCall, files: Files): Files {
  if (!READING_TOOLS.includes(call.tool) && !(call.tool === 'edit_file' && writesMask(call))) return files;
  const shown = new Files(files);
  shown.mask = (text) => secrets.redact(text);
  // A search masks only the lines that it shows.
  if (call.tool === 'search_files') return shown;
  shown.read = async (entry) => {
    const bytes = await files.read(entry);
    if (!isUtf8(bytes) && !utf16Of(bytes)) return bytes;
    const { text, encode } = decode(bytes);
    const masked = secrets.redact(text);
    return masked === text ? bytes : encode(masked);
  };
  return shown;
}

/** A file's text, and the way back to its bytes. Latin-1 carries every 8-bit encoding unchanged. */
function decode(bytes: Buffer): { text: string; encode: (text: string) => Buffer } {
  const wide = utf16Of(bytes);
  if (wide) return { text: decodeUtf16(bytes, wide), encode: (text) => encodeUtf16(text, wide) };
  const encoding = isUtf8(bytes) ? 'utf8' : 'latin1';
  return { text: bytes.toString(encoding), encode: (text) => Buffer.from(text, encoding) };
}

async function contentOf(files: Files, entry: FileEntry | null | undefined) {
  const isText = entry && entry.type !== 'link' && entrySize(entry) <= MAX_READ_BYTES;
  return decode(isText ? await files.read(entry) : Buffer.alloc(0));
}

const textOf = async (files: Files, entry: FileEntry | null | undefined) =>
  (await contentOf(files, entry)).text;

const hasCredential = (pieces: string[]) => pieces.some((piece, index) => index % 2 === 1 && piece !== MASK);
const linesOf = (text: string) => new Set(text.split(/\s*\n\s*/).filter(Boolean));

function isCopy(one: string, other: string): boolean {
  const [ones, others] = [linesOf(one), linesOf(other)];
  return [...ones].filter((line) => others.has(line)).length >= COPY_SHARE * Math.max(ones.size, others.size);
}

/** The file that a text's masks came from, in pieces: the one that it replaces, or one that it is a copy of. A report that quotes a line is neither. */
async function originOf(turn: Turn, files: Files, { before }: FileChange, text: string) {
  const { secrets } = turn.services;
  const own = secrets.split(await textOf(files, before));
  if (hasCredential(own)) return own;
  for (const [path, version] of Object.entries(turn.actor.files.seen).reverse()) {
    const seen = await textOf(files, (await turn.files(version)).tree.get(turn.scope.fromRoot(path) ?? path));
    const pieces = secrets.split(seen);
    if (hasCredential(pieces) && isCopy(secrets.redact(seen), text)) return pieces;
  }
  return undefined;
}

/** Puts back the credentials that an agent read as masks and has now written, so that masking changes no file. */
export async function withMasksRestored(turn: Turn, call: OpenCall, result: ToolResult): Promise<ToolResult> {
  if (!result.changes?.length) return result;
  const isInCall = writesMask(call);
  // What an outside agent's model wrote is not in the call, so every file that it has rewritten is looked at.
  const mayHoldMask = ({ before }: FileChange) =>
    isInCall || (before && turn.tools.get(call.tool)?.isDoneByAgent);
  if (!result.changes.some(mayHoldMask)) return result;
  const files = await turn.files();
  const changes: FileChange[] = [];
  const literal: string[] = [];
  for (const change of result.changes) {
    const { text, encode } = await contentOf(files, mayHoldMask(change) ? change.after : null);
    const origin = text.includes(MASK) && (await originOf(turn, files, change, text));
    const restored = origin ? restoreMasks(text, origin) : text;
    if (restored === undefined)
      throw new Problem(
        'invalid',
        `No change was saved: in ${change.path}, a ${MASK} could stand for either of two credentials. Keep the words before each ${MASK} as they are, or change them with an edit that leaves it out.`,
      );
    if (restored.includes(MASK) && !(await textOf(files, change.before)).includes(MASK))
      literal.push(change.path);
    const after = restored === text ? change.after : await files.write(encode(restored), change.after);
    changes.push({ ...change, after });
  }
  const note = `\n${MASK} is plain text in ${listOf(literal, MAX_NAMED_PATHS)}: no credential stands behind it there.`;
  return { ...result, changes, output: result.output + (literal.length > 0 ? note : '') };
}
