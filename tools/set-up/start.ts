// Runs the software example, with the user's model if there is one.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { config } from 'dotenv';
import { root } from '../root';
import { BIN, build } from './program';

build();

// The command reads .env for itself. Here it only decides whether there is a model.
const { parsed } = config({ path: join(root, '.env'), processEnv: {} });
const { CONVOKE_MODEL, OPENAI_API_KEY } = { ...parsed, ...process.env };
const model = CONVOKE_MODEL || (OPENAI_API_KEY && 'openai/gpt-4.1-mini');
const example = 'examples/software';
const args = [
  ...['run', '--team', `${example}/team.yaml`, '--task-file', `${example}/task.md`],
  ...['--files', `${example}/project`, '--out', 'out/software', '--force'],
  ...(model ? ['--model', model] : []),
  ...process.argv.slice(2),
];
if (!model)
  console.error('Neither OPENAI_API_KEY nor CONVOKE_MODEL is set, so a scripted model plays the agents.');
console.error(`$ npx convoke ${args.join(' ')}\n`);

// Ctrl-C reaches the command too, and it needs a moment to pause its run.
process.on('SIGINT', () => {});
const command = spawn(process.execPath, [BIN, ...args], { cwd: root, stdio: 'inherit' });
process.on('SIGTERM', () => command.kill());
command.on('exit', (code) => process.exit(code ?? 1));
