import { isUtf8 } from 'node:buffer';
import { Problem } from '@convoke/contracts';
import { isInTaskFolder } from '@convoke/domain/workspaces';
import { ignoringIn, pathMatcher, utf16Of } from '@convoke/workspace';
import { z } from 'zod';
import { deliverablesOf } from '../../loop/files/deliverables';
import { defineTool } from '../tool';
import { sourceOf } from './folders';
import { headOf, MAX_WHOLE_TEXT_BYTES } from './line-stream';
import { encodeLike } from './text-format';

export const writeFile = defineTool({
  name: 'write_file',
  description: 'Create a file, or replace all of it.',
  schema: z.object({ path: z.string(), content: z.string() }),
  effect: 'write',
  roles: ['worker'],
  repeatable: true,
  overwrites: true,
  async run({ path: written, content }, context) {
    const files = await context.files();
    const path = files.target(written);
    const before = files.tree.get(path) ?? null;
    const isNewInRepository = context.snapshot.repository && !before && !isInTaskFolder(path);
    const isIgnored = isNewInRepository && (await ignoringIn(files.store, files.tree))(path);
    if (isIgnored && !pathMatcher(await deliverablesOf(context))(path))
      throw new Problem(
        'invalid',
        `${path} was not written: git ignores it, so it would not reach the branch. Choose another path, or change .gitignore first. For a trial, use a command.`,
      );
    const old = before && sourceOf(files, before);
    const sample = old && (await (old.size > MAX_WHOLE_TEXT_BYTES ? headOf(old) : old.read()));
    if (sample && content.includes('\uFFFD') && !utf16Of(sample) && !isUtf8(sample))
      throw new Problem(
        'invalid',
        `${path} was not written: it is not UTF-8, and each \uFFFD would replace one of its characters for good. Change it with a command, or write the real characters.`,
      );
    const { bytes, kept } = encodeLike(sample ?? Buffer.of(), content);
    const after = await files.write(bytes, before);
    const format =
      kept.length > 0 ? ` It keeps its ${kept.join(' and ')}. For a plain file, delete it first.` : '';
    return { output: `Wrote ${path} (${bytes.length} bytes).${format}`, changes: [{ path, before, after }] };
  },
});

export const deleteFile = defineTool({
  name: 'delete_file',
  description: 'Delete a file.',
  schema: z.object({ path: z.string() }),
  effect: 'write',
  roles: ['worker'],
  repeatable: true,
  overwrites: true,
  async run(args, context) {
    const { path, entry: before } = (await context.files()).find(args.path, { followLast: false });
    return { output: `Deleted ${path}.`, changes: [{ path, before, after: null }] };
  },
});
