// Measures what a task costs on a board of 100 and on a board of 1,000.
import { setUp } from './set-up.mjs';

setUp();
const { importSource } = await import('./bundle.mjs');
const { withServer } = await import('./serving.mjs');
const { timeBoard } = await importSource('test/bench/board.ts');

await withServer([], async ({ url, token }) => {
  await timeBoard(url, token, 300);
  const times = { 100: [], 1000: [] };
  for (let round = 0; round < 3; round++)
    for (const size of [100, 1000]) times[size].push(await timeBoard(url, token, size));
  for (const [size, each] of Object.entries(times)) {
    console.log(
      `${size} tasks: ${each.toSorted((a, b) => a - b)[1].toFixed(1)} ms a task (median of ${each.map((ms) => ms.toFixed(1)).join(', ')})`,
    );
  }
});
