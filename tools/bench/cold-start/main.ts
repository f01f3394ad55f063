// Measures `convoke run` on a new home, with no server running, from its start to its first model call.
// `--command PATH` measures another build, and `--against PATH` a second one beside it.
import { readdirSync, readFileSync } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { performance } from 'node:perf_hooks';
import { parseArgs } from 'node:util';
import { startFakeModel } from '@convoke/testing/fake-model';
import { execa } from 'execa';
import { bareEnv, BIN, build } from '../../set-up/program';
import { median } from '../median';

const TEAM = 'name: cold\nagents:\n  - {name: solo, role: Answers, model: openai/gpt-4.1-mini}\n';
const MS_PER_TICK = 10;

type Figures = Record<string, number>;

const { values } = parseArgs({
  options: {
    runs: { type: 'string', default: '7' },
    command: { type: 'string' },
    against: { type: 'string' },
  },
});
if (!values.command) build();

/** Of a process and all that it has started. Only Linux says. */
function cpuMsOf(pid: number | undefined): number {
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)?.split(' ') ?? [];
    const ticks = fields.slice(11, 15).reduce((sum, field) => sum + Number(field), 0);
    return readdirSync(`/proc/${pid}/task`)
      .flatMap((task) => readFileSync(`/proc/${pid}/task/${task}/children`, 'utf8').match(/\d+/g) ?? [])
      .reduce((sum, child) => sum + cpuMsOf(Number(child)), ticks * MS_PER_TICK);
  } catch {
    return 0;
  }
}

const shown = (each: number[]) => `${median(each)} ms (median of ${each.join(', ')})`;

async function timeRun(path: string): Promise<Figures> {
  const folder = await mkdtemp(join(tmpdir(), 'convoke-'));
  await writeFile(join(folder, 'team.yaml'), TEAM);
  let first: Figures | undefined;
  const solo = () => {
    first ??= { 'first model call': performance.now() - startedAt, 'CPU until then': cpuMsOf(command.pid) };
    return 'Done.';
  };
  const model = await startFakeModel({ solo });
  const env = {
    ...bareEnv,
    NODE_OPTIONS: process.env.NODE_OPTIONS,
    CONVOKE_HOME: join(folder, 'home'),
    OPENAI_BASE_URL: model.url,
  };
  const startedAt = performance.now();
  const command = execa(process.execPath, [path, 'run', '--team', 'team.yaml', '--task', 'Say hello.'], {
    cwd: folder,
    env,
    extendEnv: false,
  });
  try {
    await command;
    return { ...first, 'the whole command': performance.now() - startedAt };
  } finally {
    await model.stop();
    await rm(folder, { recursive: true, force: true });
  }
}

const commands = [values.command ?? BIN, ...(values.against ? [values.against] : [])];
const builds = commands.map((command) => ({ command: resolve(command), runs: [] as Figures[] }));
// In turns, so that a change in the machine's load meets both alike.
for (let round = 0; round < Number(values.runs); round++)
  for (const { command, runs } of builds) runs.push(await timeRun(command));

for (const name of Object.keys(builds[0]?.runs[0] ?? {})) {
  const [ours = [], theirs] = builds.map(({ runs }) => runs.map((run) => Math.round(run[name] ?? 0)));
  if (!ours.some(Boolean)) continue;
  console.log(`${name}: ${shown(ours)}`);
  if (theirs) console.log(`  ${(median(ours) / median(theirs)).toFixed(2)}x of ${shown(theirs)}`);
}
