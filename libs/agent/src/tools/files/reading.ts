import { isUtf8 } from 'node:buffer';
import { Problem } from '@convoke/contracts';
import { megabytes, storeBytes, type Files } from '@convoke/workspace';
import { z } from 'zod';
import { defineTool, EVERY_ROLE, type SandboxFiles, type ToolResult } from '../tool';
import { sourceInSandbox, sourceOf } from './folders';
import { headOf, MAX_LINE_CHARS, MAX_WHOLE_TEXT_BYTES, streamLines, type Source } from './line-stream';
import { imageTypeOf, isPdf, MAX_IMAGE_BYTES, pdfText } from './media';
import { isOfficeFile, mayBeOfficeFile, officeText } from './office';
import { pageOf, pageOfStream, type PageRequest } from './page';
import { fromSandbox, pathInSandbox } from './sandbox-fallback';
import { refuseOversized, textOf } from './text';

export const wholeNumber = z.coerce.number().int().nonnegative().optional();

export const readFile = defineTool({
  name: 'read_file',
  description: 'Read a text, PDF, Word, Excel or PowerPoint file as numbered lines, or see an image.',
  schema: z.object({
    path: z.string(),
    line: wholeNumber.describe('The first line'),
    limit: wholeNumber.describe('How many lines'),
    column: wholeNumber,
  }),
  effect: 'read',
  roles: EVERY_ROLE,
  repeatable: true,
  async run({ path, ...range }, context) {
    const files = await context.files();
    const request = { ...range, numbers: true };
    const elsewhere = pathInSandbox(files, path);
    const found =
      elsewhere &&
      (await fromSandbox(context, (sandbox) => readInSandbox(sandbox, files, elsewhere, request)));
    return found || { ...(await readPage(files, path, request)), saw: files.find(path).path };
  },
});

export async function readPage(files: Files, written: string, request: PageRequest): Promise<ToolResult> {
  const { path, entry } = files.find(written);
  const blobOf = () => Promise.resolve(entry.type === 'blob' ? entry.blob : undefined);
  return present(path, sourceOf(files, entry), request, blobOf);
}

async function readInSandbox(
  sandbox: SandboxFiles,
  { store, prefix }: Files,
  path: string,
  request: PageRequest,
): Promise<ToolResult | undefined> {
  const listed = await sandbox.list(path, 1);
  if (!listed) return undefined;
  const [file] = listed;
  if (file?.path !== path) throw new Problem('invalid', `"${path}" is a folder. Name a file in it.`);
  return present(path, sourceInSandbox(sandbox, path, file.size), request, async (bytes) => {
    const entry = await storeBytes(store, prefix, bytes);
    return entry.type === 'blob' ? entry.blob : undefined;
  });
}

/** Undefined for a file that has to be read whole. */
async function pageOfLargeText(
  path: string,
  source: Source,
  request: PageRequest,
): Promise<string | undefined> {
  const head = await headOf(source);
  if (imageTypeOf(head) || isPdf(head) || mayBeOfficeFile(path, head)) return undefined;
  textOf(path, head, source.size);
  let note = '';
  const lines = streamLines(source, head, (line) => {
    if (line + 1 === (request.line || 1))
      note = `\n[Only the first ${MAX_LINE_CHARS} characters of this line can be read. Use a command for the rest.]`;
  });
  return (await pageOfStream(path, lines, request, (text) => source.mask?.(text) ?? text)) + note;
}

async function present(
  path: string,
  source: Source,
  request: PageRequest,
  blobOf: (bytes: Buffer) => Promise<string | undefined>,
): Promise<ToolResult> {
  const streamed = source.size > MAX_WHOLE_TEXT_BYTES && (await pageOfLargeText(path, source, request));
  if (typeof streamed === 'string') return { output: streamed };
  refuseOversized(path, source.size);
  const bytes = (await source.read()) ?? Buffer.of();
  const media_type = imageTypeOf(bytes);
  if (media_type && bytes.length > MAX_IMAGE_BYTES)
    throw new Problem(
      'too_large',
      `${path} is an image of over ${megabytes(MAX_IMAGE_BYTES)}. Shrink it first.`,
    );
  const blob = media_type && (await blobOf(bytes));
  if (blob) return { output: `${path} is an image.`, images: [{ blob, media_type }] };
  if (isPdf(bytes)) return { output: pageOf(path, await pdfText(bytes), request) };
  if (isOfficeFile(path, bytes)) return { output: pageOf(path, await officeText(path, bytes), request) };
  const page = pageOf(path, textOf(path, bytes), request);
  const isGarbled = page.includes('\uFFFD') && !isUtf8(bytes);
  return {
    output: isGarbled ? `${page}\n[The file is not UTF-8: \uFFFD stands for a byte of its encoding.]` : page,
  };
}
