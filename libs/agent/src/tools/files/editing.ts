import { isUtf8 } from 'node:buffer';
import { Problem } from '@convoke/contracts';
import { decodeUtf16, encodeUtf16, entrySize, utf16Of } from '@convoke/workspace';
import { z } from 'zod';
import { defineTool } from '../tool';
import { applyEdit } from './edit/apply';
import { isPdf } from './media';
import { isOfficeFile } from './office';
import { fromSandbox, pathInSandbox } from './sandbox-fallback';
import { refuseOversized, textOf } from './text';

function editableText(path: string, bytes: Buffer): string {
  if (isPdf(bytes) || isOfficeFile(path, bytes))
    throw new Problem(
      'invalid',
      `${path} is not plain text: read_file shows only a rendering of it. Change it with a command, or write a new file.`,
    );
  const text = textOf(path, bytes);
  const utf16 = utf16Of(bytes);
  if (utf16 && bytes.length % 2 === 0) return decodeUtf16(bytes, utf16);
  if (isUtf8(bytes)) return text;
  throw new Problem(
    'invalid',
    `${path} is neither UTF-8 nor UTF-16, and an edit would damage it. Convert it first, or write it anew.`,
  );
}

export const editFile = defineTool({
  name: 'edit_file',
  description: 'Replace a piece of text in a file.',
  schema: z.object({
    path: z.string(),
    old: z.string().min(1).describe('Must occur once, unless replace_all'),
    new: z.string(),
    replace_all: z.boolean().optional(),
  }),
  effect: 'write',
  roles: ['worker'],
  repeatable: true,
  async run({ path: written, ...edit }, context) {
    const files = await context.files();
    const elsewhere = pathInSandbox(files, written);
    const refusal =
      elsewhere &&
      (await fromSandbox(context, async (sandbox) => {
        if (!(await sandbox.list(elsewhere, 1))) return undefined;
        throw new Problem(
          'invalid',
          `${elsewhere} cannot be edited: it is ignored or installed, so a change to it would not be saved. Edit the source that it is made from, or copy it into the workspace. For a trial, use a command.`,
        );
      }));
    if (refusal) return refusal;

    const { path, entry: before } = files.find(written);
    refuseOversized(path, entrySize(before));
    const bytes = await files.read(before);
    const original = editableText(path, bytes);
    const { text, output } = applyEdit(path, original, edit);
    if (text === original) return { output };
    const utf16 = utf16Of(bytes);
    const after = await files.write(utf16 ? encodeUtf16(text, utf16) : Buffer.from(text), before);
    return { output, changes: [{ path, before, after }] };
  },
});
