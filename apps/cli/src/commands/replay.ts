import { writeFile } from 'node:fs/promises';
import { isStep, messageOf, plural, Problem, spelledOut, type RunEvent } from '@convoke/contracts';
import type { Command } from 'commander';
import { Api } from '../client/api';
import { firstDifference } from '../replay/difference';
import { logOf, recordingOf, sourceOf } from '../replay/source';
import { timelineOf } from '../replay/timeline';
import { readTeam } from '../runs/addressing';
import { saveCheckpoint } from '../runs/checkpoints';
import { refuseFileAsOut, withDestinationOptions, type Destination } from '../runs/download';
import { cancelUnlessEnded, follow, interruption } from '../runs/follow';
import { reportOutcome } from '../runs/outcome';
import { followOrGiveUp } from '../runs/patience';
import { EXIT, print, printJson, say } from '../terminal/output';

interface Options extends Partial<Destination> {
  run?: string;
  json?: boolean;
  full?: boolean;
  team?: string;
  step?: string;
  model?: string;
  prompt?: string;
  note?: string;
}

export function addReplay(program: Command): void {
  const replay = program
    .command('replay')
    .description('read a run, play it again, or go on from one of its steps');
  const command = (
    name: string,
    description: string,
    action: (named: string | undefined, options: Options) => Promise<void>,
  ) =>
    replay
      .command(name)
      .description(description)
      .argument('[run]', "a run's id, or a recording's path")
      .option('--run <run>', 'the same')
      .action((named: string | undefined, options: Options) => action(named ?? options.run, options));

  command('show', "a run's timeline, with its steps numbered", show)
    .option('--full', 'every text in full')
    .option('--json', 'print its events');
  command('export', 'write a run to one file, without its secrets', save).option(
    '--out <file>',
    'by default RUN.json',
  );
  command('verify', 'play it again with no model and no effect, and name the first step that differs', verify)
    .option('--team <file>', 'in place of the recorded team')
    .option('--json', 'print JSON');
  withDestinationOptions(command('fork', 'reuse the steps before one, and go on from there for real', fork))
    .requiredOption('--step <n>', 'the first step to take anew')
    .option('--prompt <text>', 'a new goal for the agent of that step')
    .option('--note <text>', 'a message to that agent')
    .option('--model <provider/model>', "use this for every agent's model")
    .option('--team <file>', 'in place of the recorded team')
    .option('--json', 'print the run as JSON');
}

async function show(named: string | undefined, { json, full }: Options): Promise<void> {
  const source = await sourceOf(named);
  const events =
    'recording' in source
      ? source.recording.events
      : await Api.use((api) => logOf(api, source.run), source.home);
  return json ? printJson(events) : print(timelineOf(events, { full }));
}

async function save(named: string | undefined, { out }: Options): Promise<void> {
  const source = await sourceOf(named);
  const recording = await Api.use((api) => recordingOf(api, source), source.home);
  const path = out ?? `${recording.run.id}.json`;
  await writeFile(path, `${JSON.stringify(recording, null, 1)}\n`).catch((error: unknown) => {
    throw new Problem('invalid', `Cannot write ${path}: ${messageOf(error)}`);
  });
  say(`Wrote ${plural(recording.events.filter(isStep).length, 'step')} to ${path}.`);
}

async function verify(named: string | undefined, { team, json }: Options): Promise<void> {
  const source = await sourceOf(named);
  const definition = team ? await readTeam(team, true) : undefined;
  const interrupted = interruption();
  await Api.use(async (api) => {
    const recording = await recordingOf(api, source);
    const { id } = await api.call('POST /v1/replays', { body: { recording, definition } });
    const events: RunEvent[] = [];
    for await (const update of followOrGiveUp(api, id, interrupted.signal))
      if (update.type !== 'standing') events.push(update);
    if (interrupted.signal.aborted) {
      process.exitCode = EXIT.otherEnd;
      return cancelUnlessEnded(api, id);
    }

    const difference = firstDifference(recording, events, definition);
    const steps = recording.events.filter(isStep).length;
    if (difference) process.exitCode = EXIT.otherEnd;
    if (json) return printJson({ replay: id, steps, difference: difference ?? null });
    if (!difference)
      return print(`${recording.run.id} plays the same: ${plural(steps, 'step')}, ${recording.run.status}.`);
    const { step, recorded, replayed } = difference;
    const indented = (text: string) => spelledOut(text).replaceAll('\n', '\n            ');
    print(
      `${step > steps ? 'The end' : `Step ${step}`} differs.\n  recorded  ${indented(recorded)}\n  replayed  ${indented(replayed)}`,
    );
    say(`The replay is ${id}.`);
  }, source.home);
}

async function fork(named: string | undefined, options: Options): Promise<void> {
  const { team, model, prompt, note, out, force, notes } = options;
  const source = await sourceOf(named);
  if ('recording' in source)
    throw new Problem(
      'invalid',
      `A recording has no credentials to go on with. Fork ${source.recording.run.id} where it ran.`,
    );
  if (!/^[1-9]\d*$/.test(options.step ?? ''))
    throw new Problem('invalid', '--step takes the number of a step. `convoke replay show` numbers them.');
  if (out) refuseFileAsOut(out);
  const step = Number(options.step);
  const definition = team ? await readTeam(team, true) : undefined;
  const interrupted = interruption();
  await Api.use(async (api) => {
    const run = await api.call('POST /v1/runs/:run/forks', {
      run: source.run,
      body: {
        step,
        definition,
        model,
        prompt,
        note,
      },
    });
    saveCheckpoint(api.home, { run_id: run.id, out, force, notes });
    say(`${run.id} started, reusing ${plural(step - 1, 'step')} of ${source.run}.`);
    await reportOutcome(api, await follow(api, run, interrupted), options);
  }, source.home);
}
