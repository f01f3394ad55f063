import {
  budgetSchema,
  lookalikeIn,
  MAX_TASK_CHARS,
  messageOf,
  Problem,
  type Budget,
  type Team,
} from '@convoke/contracts';
import { parseYamlFile, readTextFile } from '@convoke/teams';
import { normalizePath } from '@convoke/workspace';
import { statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { isNode } from 'yaml';
import { z } from 'zod';
import { readTeam } from '../runs/addressing';
import { contentsOfFolder, type Contents } from '../runs/contents';

const MAX_TASKS = 1000;
const MAX_FAULTS = 10;

const command = z
  .string()
  .trim()
  .min(1)
  .max(4000)
  .refine((text) => !lookalikeIn(text), { error: ({ input }) => lookalikeIn(String(input)) });
/** A folder, or texts by path. */
const filesSchema = z.union([z.string().min(1), z.record(z.string(), z.string())], {
  error: 'must be a folder, or texts by path',
});
const number = z.string().transform((text) => Number(text.replaceAll('_', '')));
const limitsSchema = z
  .strictObject({
    max_tokens: number,
    max_cost_usd: number,
    max_delegations: number,
    max_duration: z.string(),
  })
  .partial()
  .pipe(budgetSchema);

const taskSchema = z.strictObject({
  name: z
    .string()
    .trim()
    .normalize()
    .regex(/^\P{Cc}{1,60}$/u, 'takes one line of up to 60 characters'),
  task: z.string().trim().min(1).max(MAX_TASK_CHARS),
  team: z.string().min(1).optional(),
  budget: limitsSchema.optional(),
  files: filesSchema.optional(),
  accept: z.union([command, z.record(z.string(), command)]).optional(),
  check: command,
  check_files: filesSchema.optional(),
  protected: z.union([z.string().transform((path) => [path]), z.array(z.string())]).default([]),
  solution: filesSchema.optional(),
  answer: z.string().optional(),
});

const suiteSchema = z.strictObject({
  version: z.literal('1', 'must be 1, the only version that this Convoke reads').optional(),
  team: z.string().min(1).optional(),
  budget: limitsSchema.optional(),
  tasks: z.array(taskSchema).min(1).max(MAX_TASKS),
});

export interface EvalTask {
  name: string;
  task: string;
  team: Team;
  budget: Budget;
  files: Contents;
  /** What the runtime holds workers to while its checks are on: one command for all, or one for each. */
  accept?: string | Record<string, string>;
  /** Grades the outcome. No agent sees it. */
  check: string;
  /** Laid over the final workspace before it is graded: `check_files`, and the protected input as it was. */
  overlay: Contents;
  solution?: { files: Contents; answer: string };
}

/** Every scalar is read as text, so that a file's content of `007` or `no` stays what was written. */
function parse(text: string, file: string): z.infer<typeof suiteSchema> {
  const { documents, lineCounter } = parseYamlFile(text, file, { schema: 'failsafe', merge: true });
  const [document, second] = documents;
  const at = (offset = 0) => `${file}:${lineCounter.linePos(offset).line}`;
  const refuse = (faults: string[]) => new Problem('invalid', faults.slice(0, MAX_FAULTS).join('\n'));
  if (second)
    throw refuse([`${at(second.range[0])}: a second YAML document starts here; list all tasks in one`]);

  let value: unknown;
  try {
    value = document.toJS();
  } catch (error) {
    throw refuse([`${file}: ${messageOf(error)}`]);
  }
  const { data, error } = suiteSchema.safeParse(value, {
    error: ({ code, input }) => (code === 'invalid_type' && input === undefined ? 'is missing' : undefined),
  });
  if (data) return data;
  throw refuse(
    error.issues.map(({ path, message }) => {
      const node = path.map((_, up) => document.getIn(path.slice(0, path.length - up), true)).find(isNode);
      return `${at(node?.range?.[0])}: ${path.join('.') || 'the file'}: ${message}`;
    }),
  );
}

async function contentsOf(files: z.infer<typeof filesSchema> = {}, base: string): Promise<Contents> {
  if (typeof files !== 'string')
    return new Map(
      Object.entries(files).map(([path, text]) => [normalizePath(path), { bytes: Buffer.from(text) }]),
    );
  if (!statSync(resolve(base, files), { throwIfNoEntry: false })?.isDirectory())
    throw new Problem('invalid', `there is no folder ${resolve(base, files)}.`);
  return contentsOfFolder(resolve(base, files));
}

function protectedPart(files: Contents, paths: string[]): Contents {
  return new Map(
    paths.map(normalizePath).flatMap((wanted) => {
      const found = [...files].filter(([path]) => `${path}/`.startsWith(`${wanted}/`));
      if (found.length === 0)
        throw new Problem('invalid', `it protects ${wanted}, which is not among its files.`);
      return found;
    }),
  );
}

/** Reads a file of tasks, with their teams and files. `team` replaces every task's own. */
export async function loadSuite(
  file: string,
  options: { team?: string; model?: string },
): Promise<EvalTask[]> {
  const suite = parse(await readTextFile(file), file);
  const base = dirname(file);
  const teams = new Map<string, Team>();
  const tasks: EvalTask[] = [];

  async function load({
    name,
    task,
    accept,
    check,
    ...given
  }: z.infer<typeof taskSchema>): Promise<EvalTask> {
    if (tasks.some((each) => each.name.toLowerCase() === name.toLowerCase()))
      throw new Problem('invalid', 'an earlier task has this name.');
    const own = given.team ?? suite.team;
    const path = options.team ?? (own && resolve(base, own));
    if (!path) throw new Problem('invalid', 'it has no team. Name a team file with `team:` or --team.');
    const team = teams.get(path) ?? (await readTeam(path, Boolean(options.model)));
    teams.set(path, team);
    if (team.repository)
      throw new Problem(
        'invalid',
        `${path} has a repository, which trials would share. Give the task files instead.`,
      );
    const stranger = Object.keys(typeof accept === 'object' ? accept : {}).find(
      (agent) => !team.agents.some((each) => each.name === agent),
    );
    if (stranger) throw new Problem('invalid', `accept names "${stranger}", who is not in ${path}.`);

    const files = await contentsOf(given.files, base);
    const solved = given.solution !== undefined || given.answer !== undefined;
    return {
      name,
      task,
      team,
      budget: { ...suite.budget, ...given.budget },
      files,
      accept,
      check,
      overlay: new Map([
        ...protectedPart(files, given.protected),
        ...(await contentsOf(given.check_files, base)),
      ]),
      solution: solved
        ? { files: await contentsOf(given.solution, base), answer: given.answer ?? '' }
        : undefined,
    };
  }

  for (const given of suite.tasks) {
    tasks.push(
      await load(given).catch((error: unknown) => {
        throw error instanceof Problem
          ? new Problem('invalid', `${file}: task "${given.name}": ${error.message}`)
          : error;
      }),
    );
  }
  return tasks;
}
