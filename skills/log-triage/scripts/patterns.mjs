// Groups a log's lines by what is left of them without their numbers and ids.
import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';

const MAX_SHOWN = 60;
const patterns = new Map();
let number = 0;
for await (const line of createInterface({ input: createReadStream(process.argv[2]) })) {
  number++;
  // Three digits that stand alone are usually a status, and worth telling apart.
  const pattern = line.slice(0, 300).replace(/[\w.:-]*\d[\w.:-]*/g, (word) => (/^[1-5]\d\d$/.test(word) ? word : '#'));
  const seen = patterns.get(pattern) ?? { count: 0, first: number };
  patterns.set(pattern, { ...seen, count: seen.count + 1, last: number });
}
for (const [pattern, { count, first, last }] of [...patterns].sort(([, a], [, b]) => a.count - b.count).slice(0, MAX_SHOWN))
  console.log(`${count}x, lines ${first} to ${last}: ${pattern}`);
if (patterns.size > MAX_SHOWN) console.log(`${patterns.size - MAX_SHOWN} commoner patterns are not shown.`);
