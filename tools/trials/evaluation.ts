// Scores a small open-weights model on the tasks of examples/evaluation. Results go to out/evaluation.
// Usage: npm run eval:model [-- [model] [flags of convoke eval]]
import { join } from 'node:path';
import { execa } from 'execa';
import { root } from '../root';
import { startModelServer } from '../set-up/model-server';
import { bareEnv, BIN, build } from '../set-up/program';

build();

const args = process.argv.slice(2);
const model = await startModelServer({ model: args[0]?.startsWith('-') ? undefined : args.shift() });
const out = join(root, 'out/evaluation');
try {
  const evaluation = execa(
    process.execPath,
    [
      ...[BIN, 'eval', join(root, 'examples/evaluation/tasks.yaml')],
      ...['--model', `local/${model.name}`, '--out', out, ...args],
    ],
    {
      env: { ...bareEnv, CONVOKE_HOME: join(out, 'home'), LOCAL_MODEL_URL: model.url },
      extendEnv: false,
      stdio: 'inherit',
      reject: false,
    },
  );
  // Ctrl-C reaches the evaluation itself, which prints what it has before it ends.
  process.on('SIGINT', () => {});
  process.on('SIGTERM', () => evaluation.kill());
  process.exitCode = (await evaluation).exitCode ?? 1;
} finally {
  await model.stop();
}
