// With no argument, races Convoke against its peers. With a load's name and perhaps a size, measures that load.
import { parseArgs } from 'node:util';
import { root, setUp } from './set-up.mjs';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    runs: { type: 'string', default: '1000' },
    rounds: { type: 'string', default: '3' },
    alone: { type: 'boolean', default: false },
  },
});
const [load, size] = positionals;

setUp();
const { importSource } = await import('./bundle.mjs');
const { LOADS, Model, race } = await importSource('test/bench/speed/index.ts');
if (load && !Object.hasOwn(LOADS, load)) {
  console.error(`There is no load "${load}". Choose from ${Object.keys(LOADS).join(', ')}.`);
  process.exit(2);
}

const model = await Model.start();
if (load) await LOADS[load](root, model, size && Number(size));
else
  await race(model, { root, runs: Number(values.runs), rounds: Number(values.rounds), alone: values.alone });
model.stop();
