import {
  costSchema,
  messageOf,
  plural,
  Problem,
  runStatusSchema,
  usageSchema,
  type Team,
} from '@convoke/contracts';
import { withModels } from '@convoke/teams';
import { createHash } from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import type { Contents } from '../runs/contents';
import { commandVariables } from '../start/env-files';
import { say } from '../terminal/output';
import { ARMS, teamFor, type Arm } from './arms';
import type { EvalTask } from './suite';

export interface Trial {
  task: EvalTask;
  arm: Arm;
  /** From 1 to k. */
  number: number;
}

const figuresSchema = usageSchema.extend({
  run_id: z.string(),
  passed: z.boolean(),
  status: runStatusSchema,
  reason: z.string().nullable(),
  scripted: z.boolean(),
  ...costSchema.shape,
  ms: z.number(),
  model_calls: z.number(),
  checks_run: z.number(),
  checks_failed: z.number(),
});
export type Figures = z.infer<typeof figuresSchema>;

const resultSchema = figuresSchema.extend({
  version: z.literal(1),
  task: z.string(),
  arm: z.enum(ARMS),
  trial: z.number(),
  /** A hash of all that the trial was given. A result counts only while that stays the same. */
  setup: z.string(),
  transcript: z.string(),
});
export type Result = z.infer<typeof resultSchema>;

const digest = (bytes: string | Buffer) => createHash('sha256').update(bytes).digest('hex').slice(0, 12);
const digests = (contents: Contents) =>
  [...contents].map(([path, content]) => [path, 'link' in content ? content.link : digest(content.bytes)]);

const modelsOf = (team: Team, override: string | undefined) =>
  withModels(team, [], commandVariables().env, override).agents.map(({ model }) => model);

/** Short enough for any file system, at four bytes a letter. The hash beside it keeps two names apart. */
const fileNameOf = (name: string) =>
  [...name.replace(/^\.|[^\p{L}\p{M}\p{N}._-]+/gu, '_')].slice(0, 50).join('');

function parseLine(line: string): Result | undefined {
  try {
    return resultSchema.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}

/** An evaluation's folder: a line in results.jsonl and a transcript for each trial, written as it ends. */
export class Results {
  readonly file: string;
  private readonly known = new Map<string, Result>();
  private readonly setups = new Map<string, string>();
  private torn: boolean;

  constructor(
    private readonly folder: string,
    private readonly model: string | undefined,
  ) {
    this.file = join(folder, 'results.jsonl');
    const text = this.guarded(() => (existsSync(this.file) ? readFileSync(this.file, 'utf8') : ''));
    this.torn = text !== '' && !text.endsWith('\n');
    const lines = text.split('\n').flatMap((line) => line.trim() || []);
    const results = lines.flatMap((line) => parseLine(line) ?? []);
    if (results.length < lines.length)
      say(
        `Passed over ${plural(lines.length - results.length, 'line')} of ${this.file}: cut short, or of another version.`,
      );
    for (const result of results) this.known.set(`${result.setup}/${result.trial}`, result);
  }

  of(trial: Trial): Result | undefined {
    return this.known.get(`${this.setupOf(trial)}/${trial.number}`);
  }

  /** Finds out before the first trial is paid for that its result can be kept. */
  prepare(): void {
    this.guarded(() => {
      mkdirSync(join(this.folder, 'transcripts'), { recursive: true });
      appendFileSync(this.file, this.torn ? '\n' : '');
    });
    this.torn = false;
  }

  add(trial: Trial, figures: Figures, text: string): Result {
    const { task, arm, number } = trial;
    const setup = this.setupOf(trial);
    const transcript = `transcripts/${fileNameOf(task.name)}.${arm}.${number}.${setup.slice(0, 6)}.txt`;
    const result: Result = { version: 1, task: task.name, arm, trial: number, ...figures, setup, transcript };
    this.guarded(() => {
      writeFileSync(join(this.folder, transcript), text);
      appendFileSync(this.file, `${JSON.stringify(result)}\n`, { flush: true });
    });
    this.known.set(`${setup}/${number}`, result);
    return result;
  }

  private setupOf({ task, arm }: Trial): string {
    const key = `${task.name}/${arm}`;
    const setup =
      this.setups.get(key) ??
      digest(
        JSON.stringify([
          [key, modelsOf(task.team, this.model), task.task, task.check, task.budget],
          [teamFor(task, arm), digests(task.files), digests(task.overlay)],
        ]),
      );
    this.setups.set(key, setup);
    return setup;
  }

  private guarded<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw new Problem(
        'invalid',
        `Cannot keep results in ${this.folder}: ${messageOf(error)}. Name another folder with --out.`,
      );
    }
  }
}
