// Measures what a teammate's steps cost in a repository, with its whole history and with one commit.
// Usage: npm run bench:git -- REPOSITORY
import { resolve } from 'node:path';
import { setUp } from './set-up.mjs';

if (!process.argv[2]) throw new Error('Name a repository: npm run bench:git -- PATH');
setUp();
const { importSource } = await import('./bundle.mjs');
const { withServer } = await import('./serving.mjs');
const { timeTeammates } = await importSource('test/bench/git.ts');

await withServer(['--runners', '2'], async ({ url, token }) => {
  for (const depth of [1, undefined, 1, undefined])
    console.log(await timeTeammates(url, token, resolve(process.argv[2]), depth));
});
