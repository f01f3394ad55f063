import { readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';

/** The built command, beside which the services lie. */
export const entry = (): string => realpathSync(process.argv[1] as string);

export const version = (): string =>
  (JSON.parse(readFileSync(join(entry(), '../../package.json'), 'utf8')) as { version: string }).version;
