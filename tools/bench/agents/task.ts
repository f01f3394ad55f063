import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { ProviderKind } from '@convoke/contracts';
import { resolveModel } from '@convoke/models';
import { call, startFakeModel, type Asked, type Call } from '@convoke/testing';
import { installPreset } from '@convoke/worker-runner/presets/install';
import { launchOf } from '@convoke/worker-runner/presets/launch';
import type { Server } from '../../set-up/server';
import { median } from '../median';
import { runBare, type Worked } from './bare';
import { MODEL, runInConvoke } from './in-convoke';

const ROUNDS = 7;
const TARGET_RATIO = 1.3;

const AGENTS = {
  opencode: {
    kind: 'openai-compatible',
    shell: (command) => call('bash', { command, description: 'Runs it' }),
  },
  codex: { kind: 'openai-responses', shell: (command) => call('shell_command', { command }) },
} satisfies Record<string, { kind: ProviderKind; shell: (command: string) => Call }>;

const FILES = {
  'sum.mjs': 'export const sum = (a, b) => a - b;\n',
  'sum.test.mjs': `import assert from 'node:assert';
import test from 'node:test';
import { sum } from './sum.mjs';

test('adds', () => assert.equal(sum(2, 3), 5));
`,
};
const TASK = 'Make the tests pass.';
const TEST = 'node --test --test-reporter=tap';
const COMMANDS = ['ls', 'cat sum.mjs sum.test.mjs', TEST, "sed -i 's/a - b/a + b/' sum.mjs", TEST];
const PASSED = 'The tests pass.';

/** Returns whether each agent is within the target. */
export async function measureTasks(server: Server): Promise<boolean> {
  console.log(
    '| Agent | Bare, ms | Under Convoke, ms | Ratio | Ratio in each round | Whole run, with the lead |',
  );
  console.log('|---|---|---|---|---|---|');
  let isMet = true;
  for (const preset of ['opencode', 'codex'] as const) {
    const rounds = await roundsOf(server, preset);
    const [bare, ours] = [
      median(rounds.map((round) => round.bare)),
      median(rounds.map((round) => round.ours)),
    ];
    const missed = ours / bare > TARGET_RATIO;
    const ratio = (ours / bare).toFixed(2) + (missed ? ', **missed**' : '');
    const each = rounds.map((round) => (round.ours / round.bare).toFixed(2)).join(' ');
    console.log(
      `| ${preset} | ${Math.round(bare)} | ${Math.round(ours)} | ${ratio} | ${each} | ${(median(rounds.map(({ run }) => run)) / bare).toFixed(2)} |`,
    );
    isMet &&= !missed;
  }
  return isMet;
}

async function roundsOf(server: Server, preset: keyof typeof AGENTS) {
  const { kind, shell } = AGENTS[preset];
  const folder = await installPreset(preset, process.env, console.error, new AbortController().signal);
  const verdict = ({ news }: Asked) => (news.includes('# pass 1') ? PASSED : news);
  const model = await startFakeModel({ coder: [...COMMANDS.map(shell), verdict] }, { outsideAgents: true });
  const provider = { kind, base_url: model.url };
  const spec = await resolveModel(`own/${MODEL}`, { own: provider }, {});
  // Like a user's own, the bare agent's home outlasts its tasks.
  const home = await mkdtemp(join(tmpdir(), 'convoke-bare-home-'));
  const place = { folder, home, proxyUrl: new URL(model.url).origin, token: 'none' };
  const launch = launchOf(preset, { ...place, spec, runsCommands: true, commandTimeoutMs: 60_000 });
  const timeOf = ({ text, ms }: Worked) => {
    if (text.trim() === PASSED) return ms;
    throw new Error(`${preset} did not mend the project: ${text} ${model.refusals.join(' ')}`);
  };
  try {
    const rounds: { bare: number; ours: number; run: number }[] = [];
    while (rounds.length <= ROUNDS) {
      const bare = await runBare(launch, home, FILES, `You are "coder". ${TASK}`);
      const ours = await runInConvoke(server, preset, provider, FILES, TASK);
      rounds.push({ bare: timeOf(bare), ours: timeOf(ours), run: ours.runMs });
    }
    // The first round fills the caches of both.
    return rounds.slice(1);
  } finally {
    await Promise.all([model.stop(), rm(home, { recursive: true, force: true })]);
  }
}
