// With no argument, races Convoke against its peers. With a load's name and perhaps a size, measures that load.
import { parseArgs } from 'node:util';
import { root } from '../../root';
import { build } from '../../set-up/program';
import { LOADS } from './loads';
import { Model } from './model';
import { race } from './race';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    runs: { type: 'string', default: '1000' },
    rounds: { type: 'string', default: '3' },
    alone: { type: 'boolean', default: false },
  },
});
const [load, size] = positionals;

build();
if (load && !Object.hasOwn(LOADS, load)) {
  console.error(`There is no load "${load}". Choose from ${Object.keys(LOADS).join(', ')}.`);
  process.exit(2);
}

const model = await Model.start();
if (load) await LOADS[load]?.(root, model, size ? Number(size) : undefined);
else
  await race(model, { root, runs: Number(values.runs), rounds: Number(values.rounds), alone: values.alone });
model.stop();
