// Measures what a task costs on a board of 100 and on a board of 1,000.
import { build } from '../../set-up/program';
import { withServer } from '../../set-up/server';
import { median } from '../median';
import { timeBoard } from './measure';

build();

await withServer([], async ({ url, token }) => {
  await timeBoard(url, token, 300);
  const times = new Map<number, number[]>([
    [100, []],
    [1000, []],
  ]);
  for (let round = 0; round < 3; round++)
    for (const [size, each] of times) each.push(await timeBoard(url, token, size));
  for (const [size, each] of times) {
    console.log(
      `${size} tasks: ${median(each).toFixed(1)} ms a task (median of ${each.map((ms) => ms.toFixed(1)).join(', ')})`,
    );
  }
});
