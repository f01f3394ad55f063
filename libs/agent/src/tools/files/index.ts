import { recordedResult } from '../../drivers/recording/recorded-result';
import type { LocalTool, Tool } from '../tool';
import { editFile } from './editing';
import { listFiles } from './listing';
import { readFile } from './reading';
import { searchFiles } from './searching';
import { deleteFile, writeFile } from './writing';

/** In a recording of version 1, a near miss of an edit or a read of a workbook failed. Its replay must go the same way. */
const failingAsRecorded = (tool: Tool): Tool => ({
  ...tool,
  async run(args, context) {
    const recorded = await recordedResult(context);
    const failed = recorded?.isFirstVersion && recorded.failed && recorded.output.startsWith('Error: ');
    return failed ? recorded : (tool as LocalTool).run(args, context);
  },
});

export const readTools = [failingAsRecorded(readFile), listFiles, searchFiles];
export const writeTools = [writeFile, failingAsRecorded(editFile), deleteFile];
