import { dirname } from 'node:path';
import { cacheFolder } from '@convoke/host';
import { tempFolder } from '@convoke/testing';

/** The variables of a user whose home has these files, and who has the programs that Convoke has installed. */
export const homeWith = (files: Record<string, string>) => ({
  HOME: tempFolder(files),
  XDG_CACHE_HOME: dirname(cacheFolder(process.env)),
});
