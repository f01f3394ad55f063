import { editFile } from './editing';
import { listFiles } from './listing';
import { readFile } from './reading';
import { searchFiles } from './searching';
import { deleteFile, writeFile } from './writing';

export const FILE_TOOLS = [readFile, listFiles, searchFiles, writeFile, editFile, deleteFile];
