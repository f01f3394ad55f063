import { isUtf8 } from 'node:buffer';
import { Problem } from '@convoke/contracts';
import { entrySize, megabytes, storeBytes, type Files } from '@convoke/workspace';
import { z } from 'zod';
import { defineTool, type SandboxFiles, type ToolResult } from '../../tool';
import { imageTypeOf, isPdf, MAX_IMAGE_BYTES, pdfText } from './media';
import { isOfficeFile, officeText } from './office';
import { pageOf, type PageRequest } from './page';
import { fromSandbox, pathInSandbox } from './sandbox-fallback';
import { MAX_READ_BYTES, refuseOversized, textOf } from './text';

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
  refuseOversized(path, entrySize(entry));
  const blobOf = () => Promise.resolve(entry.type === 'blob' ? entry.blob : undefined);
  return present(path, await files.read(entry), request, blobOf);
}

async function readInSandbox(
  sandbox: SandboxFiles,
  { store, prefix }: Files,
  path: string,
  request: PageRequest,
): Promise<ToolResult | undefined> {
  const bytes = await sandbox.read(path, MAX_READ_BYTES);
  if (!bytes) {
    if (await sandbox.list(path, 1))
      throw new Problem('invalid', `"${path}" is a folder. Name a file in it.`);
    return undefined;
  }
  return present(path, bytes, request, async () => {
    const entry = await storeBytes(store, prefix, bytes);
    return entry.type === 'blob' ? entry.blob : undefined;
  });
}

async function present(
  path: string,
  bytes: Buffer,
  request: PageRequest,
  blobOf: () => Promise<string | undefined>,
): Promise<ToolResult> {
  const media_type = imageTypeOf(bytes);
  if (media_type && bytes.length > MAX_IMAGE_BYTES)
    throw new Problem(
      'too_large',
      `${path} is an image of over ${megabytes(MAX_IMAGE_BYTES)}. Shrink it first.`,
    );
  const blob = media_type && (await blobOf());
  if (blob) return { output: `${path} is an image.`, images: [{ blob, media_type }] };
  if (isPdf(bytes)) return { output: pageOf(path, await pdfText(bytes), request) };
  if (isOfficeFile(path, bytes)) return { output: pageOf(path, await officeText(path, bytes), request) };
  const page = pageOf(path, textOf(path, bytes), request);
  const isGarbled = page.includes('\uFFFD') && !isUtf8(bytes);
  return {
    output: isGarbled ? `${page}\n[The file is not UTF-8: \uFFFD stands for a byte of its encoding.]` : page,
  };
}
