// Runs another project's team files unchanged, and the commands that its users type. The models are scripted.
// Usage: node .ci/foreign-teams.mjs FOLDER, a checkout of agent-team-go
import assert from 'node:assert/strict';
import { cp, mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { execa } from 'execa';
import { root } from '../scripts/set-up.mjs';

const WAITING = 3;
const MAX_STOPS = 5;

const cwd = await mkdtemp(join(tmpdir(), 'convoke-foreign-'));
await cp(process.argv[2], cwd, { recursive: true });
const { PATH, HOME, XDG_CACHE_HOME } = process.env;
const start = (args) =>
  execa(process.execPath, [join(root, 'dist/convoke.js'), ...args], {
    cwd,
    env: { PATH, HOME, XDG_CACHE_HOME },
    extendEnv: false,
    reject: false,
    all: true,
  });

async function convoke(line, ...allowed) {
  const result = await start(line.split(' '));
  assert.ok(
    [0, ...allowed].includes(result.exitCode),
    `convoke ${line} exited with ${result.exitCode}:\n${result.all}`,
  );
  return result;
}

const teamFile = (name) => `--team ./examples/${name}/team.yaml`;
const checkpoint = ({ id }) => `--checkpoint ./.agentteam/checkpoints/${id}.json`;
const runOf = async (line, ...allowed) =>
  JSON.parse((await convoke(`${line} --json`, WAITING, ...allowed)).stdout);
const begin = (name) =>
  runOf(`run ${teamFile(name)} --task Launch${name.startsWith('openai') ? ' --model mock/scripted' : ''}`);
const resume = (name, run, ...allowed) => runOf(`resume ${teamFile(name)} ${checkpoint(run)}`, ...allowed);

async function finish(name, run) {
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
  let last;
  for (const name of names) last = await finish(name, await begin(name));

  const manual = 'manual-approval-team';
  const revised = await begin(manual);
  await convoke(`approvals show ${checkpoint(revised)}`);
  await convoke(
    `approvals request-changes ${checkpoint(revised)} --id approval-outbound-message --note Shorter`,
  );
  assert.match((await finish(manual, await resume(manual, revised))).answer, /Shorter/);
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
