import { fileURLToPath } from 'node:url';

/** The checkout. A tool runs from node_modules/.cache/convoke, where tools/run.mjs puts it. */
export const root = fileURLToPath(new URL('../../..', import.meta.url));
