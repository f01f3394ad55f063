// TEST_SEEDS=100 runs seeds 1 to 100, and TEST_SEEDS=40-45 those six.
import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from '@jest/globals';
import { TOKEN } from '../support/client';
import { Terminal } from '../support/command';
import { delegate, shell } from '../support/plays';
import { Puppet } from '../support/puppets';
import { LEAD, runner, Stack, teamOf } from '../support/stack';
import { differences, snapshotOf } from './folders';
import { canClash, RandomSteps, type Party, type Step } from './random-steps';

const [LAST = 6, FIRST = 1] = process.env.TEST_SEEDS?.split('-').map(Number).reverse() ?? [];
const ROUNDS = 5;

type Worker = Exclude<Party, 'user'>;

interface Plan {
  /** In each, `late` begins first and ends last, so that both work on the same files. */
  rounds: { early: Worker; late: Worker; steps: Record<Worker, Step> }[];
  user: Step[];
  flags: string[];
  /** Whether the last round's steps and the user's aim at the same files. If not, nothing may conflict. */
  isWild: boolean;
}

const bash = (cwd: string, commands: string[]) =>
  execFileSync('bash', ['-c', `${commands.join('\n')}\ntrue`], { cwd, stdio: 'ignore' });

function copyOf(folder: string): string {
  rmSync(`${folder}-copy`, { recursive: true, force: true });
  execFileSync('cp', ['-a', folder, `${folder}-copy`]);
  return `${folder}-copy`;
}

function planFor(seed: number, project: string): Plan {
  const random = new RandomSteps(seed);
  random.fill(project);
  const isWild = seed % 2 === 0;
  const flags =
    seed % 3 === 0 ? ['--out', 'elsewhere'] : ['--out', 'project', ...random.pick([[], ['--force']])];
  const isInPlace = flags[1] === 'project';
  const draw = (root: string, party: Party, others: Step[], prefer?: string[]): Step => {
    const step = random.next(root, party, [], prefer);
    return others.some((other) => canClash(step, other)) ? draw(root, party, others) : step;
  };
  const user: Step[] = [];
  if (isInPlace) user.push(draw(project, 'user', [], ['docs']));
  if (isInPlace)
    user.push(
      draw(
        project,
        'user',
        user.map((step) => ({ ...step, isEdit: false })),
      ),
    );
  const scratch = copyOf(project);
  const rounds = Array.from({ length: ROUNDS }, (_, index) => {
    const ann = draw(scratch, 'ann', user, index === 0 ? (user[0]?.paths ?? ['docs']) : undefined);
    const bob =
      isWild && index === ROUNDS - 1
        ? random.next(scratch, 'bob', ann.paths)
        : draw(scratch, 'bob', [...user, ann], ann.isEdit ? ann.paths : undefined);
    bash(scratch, [ann.command, bob.command]);
    const [early, late] = random.pick([
      ['ann', 'bob'],
      ['bob', 'ann'],
    ] as const);
    return { early, late, steps: { ann, bob } };
  });
  if (isWild && isInPlace) {
    const step = random.next(project, 'user', random.pick(rounds).steps.ann.paths);
    if (!user.some((other) => canClash({ ...step, isEdit: false }, other))) user.push(step);
  }
  return { rounds, user, flags, isWild };
}

/** What a plain folder can come to. Steps that were made side by side may have come in either order. */
function* plainResults({ rounds, user, isWild }: Plan, original: string): Generator<Map<string, string>> {
  for (let order = 0; order < (isWild ? 2 << user.length : 1); order++) {
    const commands = rounds.flatMap(({ early, late, steps }, index) =>
      (order & 1 && index === ROUNDS - 1 ? [late, early] : [early, late]).map((name) => steps[name].command),
    );
    const users = (isFirst: boolean) =>
      user.filter((_, index) => Boolean(order & (2 << index)) === isFirst).map(({ command }) => command);
    const folder = copyOf(original);
    bash(folder, [...users(true), ...commands, ...users(false)]);
    yield snapshotOf(folder);
  }
}

async function play({ rounds }: Plan, workers: Record<Worker, Puppet>): Promise<void> {
  for (const { early, late, steps } of rounds) {
    for (const name of [early, late]) {
      const before = steps[name].tool?.before;
      if (before) await workers[name].does(before);
    }
    const { tool, command } = steps[late];
    const finish = tool ? () => workers[late].does(tool.call) : await workers[late].begins(command);
    await workers[early].does(steps[early].tool?.call ?? shell(steps[early].command));
    await finish();
  }
}

test(
  'random steps of two workers and the user give what a plain folder would, or the run ends non-zero and names the difference',
  async () => {
    const workers = { ann: new Puppet(), bob: new Puppet() };
    const team = teamOf([LEAD, runner('ann', { network: true }), runner('bob', { network: true })]);
    const { api } = await Stack.start(
      team,
      {
        lead: [[delegate('ann'), delegate('bob')], 'Done.'],
        ann: workers.ann.script,
        bob: workers.bob.script,
      },
      { isolated: false },
    );
    const failures: string[] = [];
    let named = 0;
    for (let seed = FIRST; seed <= LAST; seed++) {
      const terminal = new Terminal(
        { 'team.json': JSON.stringify(team) },
        { CONVOKE_URL: api.url, CONVOKE_TOKEN: TOKEN },
      );
      const [original, project] = [join(terminal.folder, 'original'), join(terminal.folder, 'project')];
      mkdirSync(original);
      const plan = planFor(seed, original);
      execFileSync('cp', ['-a', original, project]);
      const running = terminal.run([
        'run',
        '--team',
        'team.json',
        '--task',
        'Work',
        '--files',
        'project',
        ...plan.flags,
      ]);
      await Promise.race([
        play(plan, workers),
        running.then(({ stderr }) => Promise.reject(new Error(stderr))),
      ]);
      bash(
        project,
        plan.user.map(({ command }) => command),
      );
      for (const worker of Object.values(workers)) await worker.say('Done.');
      const { exitCode, stderr } = await running;

      const delivered = snapshotOf(join(terminal.folder, plan.flags[1] as string));
      // The progress lines before the summary name every path that a step touched.
      const summary = exitCode === 0 ? '' : stderr.slice(stderr.search(/^run-\w+ completed/m));
      // A whole name, since lf.txt is a part of crlf.txt and of docs/lf.txt.
      const isNamed = (path: string, then = '[,. \\n]') =>
        new RegExp(`[:,] ${path.replaceAll('.', '\\.')}${then}`).test(summary);
      let unnamed: string[] = [];
      for (const plain of plainResults(plan, original)) {
        if (plan.flags[1] !== 'project') plain.delete('.env');
        unnamed = differences(plain, delivered).filter(
          (path) => !isNamed(path) && !isNamed(dirname(path), ' \\('),
        );
        if (unnamed.length === 0) break;
      }
      if (unnamed.length > 0 || (exitCode !== 0 && !plan.isWild))
        failures.push(
          `Seed ${seed} ended with ${exitCode}, and differs in: ${unnamed.join(', ')}\n${stderr}\n${JSON.stringify({ ...plan, rounds: plan.rounds.at(-1) })}`,
        );
      if (exitCode !== 0) named++;
      rmSync(terminal.folder, { recursive: true });
    }
    if (failures.length > 0) throw new Error(failures.join('\n\n'));
    if (process.env.TEST_SEEDS)
      process.stderr.write(`${LAST - FIRST + 1} seeds, of which ${named} named a conflict\n`);
    else expect(named).toBeGreaterThan(0);
  },
  60_000 * (LAST - FIRST + 1),
);
