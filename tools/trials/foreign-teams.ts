// Runs another project's team files unchanged, and the commands that its users type. The models are scripted.
// Usage: node tools/run.mjs tools/trials/foreign-teams.ts FOLDER, a checkout of agent-team-go. Build first.
import assert from 'node:assert/strict';
import { cp, mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { RunView } from '@convoke/contracts';
import { execa } from 'execa';
import { bareEnv, BIN } from '../set-up/program';

const WAITING = 3;
const MAX_STOPS = 5;

const [, , checkout] = process.argv;
assert.ok(checkout, 'Name a checkout of agent-team-go.');
const cwd = await mkdtemp(join(tmpdir(), 'convoke-foreign-'));
await cp(checkout, cwd, { recursive: true });
const start = (args: string[]) =>
  execa(process.execPath, [BIN, ...args], {
    cwd,
    env: bareEnv,
    extendEnv: false,
    reject: false,
    all: true,
  });

async function convoke(line: string, ...allowed: number[]) {
  const result = await start(line.split(' '));
  assert.ok(
    [0, ...allowed].includes(result.exitCode ?? -1),
    `convoke ${line} exited with ${result.exitCode}:\n${result.all}`,
  );
  return result;
}

const teamFile = (name: string) => `--team ./examples/${name}/team.yaml`;
const checkpoint = ({ id }: RunView) => `--checkpoint ./.agentteam/checkpoints/${id}.json`;
const runOf = async (line: string, ...allowed: number[]) =>
  JSON.parse((await convoke(`${line} --json`, WAITING, ...allowed)).stdout) as RunView;
const begin = (name: string) =>
  runOf(`run ${teamFile(name)} --task Launch${name.startsWith('openai') ? ' --model mock/scripted' : ''}`);
const resume = (name: string, run: RunView, ...allowed: number[]) =>
  runOf(`resume ${teamFile(name)} ${checkpoint(run)}`, ...allowed);

async function finish(name: string, run: RunView): Promise<RunView> {
  for (let stops = 0; run.status === 'waiting_approval' && stops < MAX_STOPS; stops++) {
    await convoke(`approvals approve ${checkpoint(run)} --all`);
    run = await resume(name, run);
  }
  assert.equal(run.status, 'completed', `${name} is ${run.status}: ${run.reason}`);
  return run;
}

const server = start(['serve', '--listen', ':0', '--deliver']);
try {
  for await (const line of createInterface(server.stderr)) if (line.includes('ready at')) break;
  server.stderr.resume();

  const names = await readdir(join(cwd, 'examples'));
  assert.equal(names.length, 8);
  let last: RunView | undefined;
  for (const name of names) last = await finish(name, await begin(name));
  assert.ok(last);

  const manual = 'manual-approval-team';
  const revised = await begin(manual);
  await convoke(`approvals show ${checkpoint(revised)}`);
  await convoke(
    `approvals request-changes ${checkpoint(revised)} --id approval-outbound-message --note Shorter`,
  );
  assert.match((await finish(manual, await resume(manual, revised))).answer ?? '', /Shorter/);
  const refused = await begin(manual);
  await convoke(`approvals reject ${checkpoint(refused)} --id approval-outbound-message --note No`);
  assert.equal((await resume(manual, refused, 1)).status, 'rejected');

  const software = teamFile('software-team');
  for (const line of [
    'auto --task Compare',
    `channels validate ${software}`,
    'skills install --name github --source local --path ./skills/github',
    'skills scaffold --name launch-writer --dir ./skills/launch-writer --description Notes',
    'skills search --query messenger',
    'skills list --workdir .',
    'init --name my-team --dir ./demo',
    `models explain ${software}`,
    `inspect team ${software} --format mermaid`,
    `replay show --run ./.agentteam/runs/${last.id}.json`,
    `replay verify --run ./.agentteam/runs/${last.id}.json`,
    `memory show ${software}`,
    'sessions list --workdir .',
  ])
    await convoke(line);
  console.log(`${names.length} foreign teams ran unchanged.`);
} finally {
  server.kill();
  await server;
  await rm(cwd, { recursive: true, force: true });
}
