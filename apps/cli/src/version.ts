import { realpathSync } from 'node:fs';

/** The built command, beside which the services lie. */
export const entry = (): string => realpathSync(process.argv[1] as string);
