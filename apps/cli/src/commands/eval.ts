import { plural, Problem } from '@convoke/contracts';
import { Option, type Command } from 'commander';
import { basename, extname } from 'node:path';
import pMap from 'p-map';
import picomatch from 'picomatch';
import { Api } from '../client/api';
import { usesRemoteServer } from '../client/connection';
import { ARMS, isSolo, type Arm } from '../evaluation/arms';
import { flawsOf } from '../evaluation/grading';
import { describeReport, reportOf } from '../evaluation/report';
import { Results, type Trial } from '../evaluation/results';
import { loadSuite, type EvalTask } from '../evaluation/suite';
import { play } from '../evaluation/trial';
import { Home } from '../home';
import { budgetOf, withBudgetOptions, type BudgetOptions } from '../runs/addressing';
import { interruption } from '../runs/follow';
import { fetchSandbox } from '../server/services';
import { brief, elapsed, EXIT, print, printJson, say, spend } from '../terminal/output';

const MAX_K = 100;
const MAX_PARALLEL = 32;

type EvalOptions = BudgetOptions &
  Record<'k' | 'parallel', string> &
  Partial<Record<'tasks' | 'arms' | 'team' | 'model' | 'out', string>> &
  Partial<Record<'report' | 'validate' | 'json', boolean>>;

export function addEval(program: Command): void {
  const command = program
    .command('eval')
    .description('score a team, and one agent with its tools, on tasks with executable checks')
    .argument('<file>', 'the tasks')
    .option('-k, --k <n>', 'trials of each task in each arm', '3')
    .option('--tasks <names>', 'only these: names or globs, with commas between')
    .option('--arms <names>', `only these of ${ARMS.join(', ')}`)
    .option('--team <file>', "in place of the tasks' own")
    .addOption(
      new Option('--model <provider/model>', "use this for every agent's model").env('CONVOKE_MODEL'),
    )
    .option('--parallel <n>', 'trials at once', '1')
    .option('--out <folder>', 'keeps results and transcripts; trials that it holds are not made again')
    .option('--report', 'print the figures so far, and run nothing')
    .addOption(
      new Option('--validate', 'see that each check fails on its input and passes on its solution').conflicts(
        'report',
      ),
    )
    .option('--json', 'print JSON');
  withBudgetOptions(command).action(evaluate);
}

function wholeNumber(flag: string, text: string, max: number): number {
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= max) return Number(text);
  throw new Problem('invalid', `${flag} takes a whole number from 1 to ${max}.`);
}

function chosen<T extends string>(flag: string, given: string | undefined, all: readonly T[]): T[] {
  if (given === undefined) return [...all];
  const matches = (name: string, glob: string) =>
    name === glob || (glob !== '' && picomatch.isMatch(name, glob, { nocase: true }));
  const isOneName = all.some((name) => name === given.normalize());
  const globs = (isOneName ? [given] : given.split(',')).map((glob) => glob.trim().normalize());
  const stray = globs.find((glob) => !all.some((name) => matches(name, glob)));
  if (stray !== undefined)
    throw new Problem('invalid', `${flag}: nothing is called "${stray}". Choose from: ${all.join(', ')}`);
  return all.filter((name) => globs.some((glob) => matches(name, glob)));
}

/**
 * Round by round, so that a stopped evaluation has covered the tasks evenly. Within a round, trials with the same
 * system prompts follow one another, and a task's unchecked trial its checked one, so that a server's cache hits.
 */
function inOrder(tasks: EvalTask[], arms: Arm[], k: number): Trial[] {
  const teams = [...new Set(tasks.map(({ team }) => team))];
  const shapes = [arms.filter(isSolo), arms.filter((arm) => !isSolo(arm))];
  const round = teams.flatMap((team) =>
    shapes.flatMap((shape) =>
      tasks.filter((task) => task.team === team).flatMap((task) => shape.map((arm) => ({ task, arm }))),
    ),
  );
  return Array.from({ length: k }, (_, index) =>
    round.map((each) => ({ ...each, number: index + 1 })),
  ).flat();
}

async function withSandbox<T>(tasks: EvalTask[], work: (api: Api) => Promise<T>): Promise<T> {
  if (!usesRemoteServer() && tasks.some(({ team }) => !team.sandbox.run_commands_without_sandbox))
    await fetchSandbox(say);
  return Api.use(work);
}

async function evaluate(file: string, options: EvalOptions): Promise<void> {
  const k = wholeNumber('-k', options.k, MAX_K);
  const parallel = wholeNumber('--parallel', options.parallel, MAX_PARALLEL);
  const arms = chosen('--arms', options.arms, ARMS);
  const budget = Object.entries(budgetOf(options) ?? {}).filter(([, limit]) => limit !== undefined);
  const model = options.model || undefined;
  const suite = await loadSuite(file, { team: options.team, model });
  const names = chosen(
    '--tasks',
    options.tasks,
    suite.map(({ name }) => name),
  );
  const tasks = suite
    .filter(({ name }) => names.includes(name))
    .map((task) => ({ ...task, budget: { ...task.budget, ...Object.fromEntries(budget) } }));
  const asking = tasks.find(({ team }) => team.setup && team.sandbox.setup_network === 'ask');
  if (asking)
    throw new Problem(
      'invalid',
      `Team "${asking.team.name}" has \`setup_network: ask\`, and in an evaluation nobody can answer. Set it to true or false.`,
    );
  if (options.validate) return validate(tasks, parallel, options.json);

  const results = new Results(
    options.out ?? new Home().at('evaluations', basename(file, extname(file))),
    model,
  );
  const trials = inOrder(tasks, arms, k);
  const open = trials.filter((trial) => !results.of(trial));
  if (!options.report && open.length > 0) {
    if (!options.out) new Home().make();
    results.prepare();
    say(`${plural(open.length, 'trial')} to make, of ${trials.length}. Results go to ${results.file}`);
    await withSandbox(tasks, (api) => playAll(api, open, results, model, parallel));
  }

  const report = reportOf(
    trials.flatMap((trial) => results.of(trial) ?? []),
    arms,
    names,
    k,
  );
  if (options.json) printJson(report);
  else print(describeReport(report));
  if (options.report || report.trials === report.planned) return;
  say('Stopped early. The same command goes on from here.');
  process.exitCode = EXIT.otherEnd;
}

async function playAll(
  api: Api,
  trials: Trial[],
  results: Results,
  model: string | undefined,
  concurrency: number,
): Promise<void> {
  const stop = interruption();
  let made = 0;
  let refusal: Problem | undefined;
  async function make(trial: Trial): Promise<void> {
    try {
      const played = stop.signal.aborted ? undefined : await play(api, trial, model, stop.signal);
      if (!played) return;
      const { task, arm, passed, status, ms, ...used } = results.add(
        trial,
        played.figures,
        played.transcript,
      );
      const cost = spend(used.input_tokens + used.output_tokens, used);
      say(
        `${++made}/${trials.length} ${passed ? 'pass' : 'FAIL'} ${task} (${arm} #${trial.number}): ${status}, ${cost}, ${elapsed(ms)}`,
      );
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      stop.abort();
      refusal ??= error;
    }
  }
  await pMap(trials, make, { concurrency });
  if (refusal?.kind === 'invalid' && made === 0) throw refusal;
  if (refusal) say(refusal.message);
}

async function validate(tasks: EvalTask[], concurrency: number, json = false): Promise<void> {
  const verdicts = await withSandbox(tasks, (api) =>
    pMap(tasks, async (task) => ({ name: task.name, flaws: await flawsOf(api, task) }), { concurrency }),
  );
  if (json) printJson({ tasks: verdicts });
  else
    for (const { name, flaws } of verdicts)
      print(`${name}: ${flaws.map((flaw) => brief(flaw, 300)).join('; ') || 'sound'}`);
  if (verdicts.some(({ flaws }) => flaws.length > 0)) process.exitCode = EXIT.otherEnd;
}
