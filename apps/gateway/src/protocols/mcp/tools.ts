import { isUtf8 } from 'node:buffer';
import { clip, hasEnded, hasRole, listOf, MAX_TASK_CHARS, Problem, runViewSchema } from '@convoke/contracts';
import { entrySize, megabytes, sha256 } from '@convoke/workspace';
import type { CallToolResult, ToolAnnotations } from '@modelcontextprotocol/server';
import { lookup } from 'mime-types';
import { z } from 'zod';
import { MAX_WAIT_MS, questionOf, type Offer, type Program } from '../program';
import { filePathOf, outcomeOf } from '../wording';

/** MCP clients give up on a call after 60 s. */
const DEFAULT_WAIT_SECONDS = 45;
const MAX_LISTED_FILES = 200;
const MAX_FILE_BYTES = 2 ** 20;
const MAX_DESCRIPTION_CHARS = 900;
const MAX_NAME_CHARS = 40;

type Tell = (line: string) => Promise<void>;

interface Tool<Input extends z.ZodObject = z.ZodObject> {
  name: string;
  description: string;
  inputSchema: Input;
  outputSchema?: z.ZodObject;
  annotations?: ToolAnnotations;
  run(this: void, args: z.output<Input>, tell: Tell): Promise<CallToolResult>;
}

const tool = <Input extends z.ZodObject>(definition: Tool<Input>): Tool => definition;

const run_id = z.string();
const wait_seconds = z.coerce
  .number()
  .min(0)
  .max(MAX_WAIT_MS / 1000)
  .default(DEFAULT_WAIT_SECONDS)
  .describe('How long to wait for the run before saying how it stands');

const reportSchema = runViewSchema
  .pick({ status: true, conversation: true, answer: true, reason: true, waiting_on: true, scripted: true })
  .extend({ run_id, files: z.array(z.string()) });

/** Clients pass names on to models, which take few characters. A name that had to change is kept distinct. */
function toolNameOf(team: string): string {
  const plain = team.replace(/[^\w-]+/g, '_').slice(0, MAX_NAME_CHARS);
  return plain === team ? `ask_${team}` : `ask_${plain}_${sha256(team).slice(0, 8)}`;
}

/** Waits until the run ends or needs someone, and says how it stands. */
async function report(
  program: Program,
  id: string,
  seconds: number,
  tell: Tell,
  untilEnded = false,
): Promise<CallToolResult> {
  for await (const sighting of program.follow(id, seconds * 1000)) {
    for (const line of sighting.progress) await tell(line);
    if (questionOf(sighting) || (sighting.status !== 'running' && !untilEnded)) break;
  }
  const view = await program.view(id);
  const files = (await program.products(view)).map(({ path }) => path);
  const question = questionOf(view);
  const next = question
    ? `Answer with answer_question, and question_id ${question.id}.`
    : !hasEnded(view.status) && 'Call get_run to wait for it.';
  const lines = [
    outcomeOf(view),
    files.length > 0 && `Files, for read_run_file: ${listOf(files, MAX_LISTED_FILES)}`,
    next,
    `(run_id: ${id}, conversation: ${view.conversation})`,
  ];
  return {
    isError: hasEnded(view.status) && view.answer === null && view.status !== 'cancelled',
    content: [{ type: 'text', text: lines.filter(Boolean).join('\n\n') }],
    structuredContent: reportSchema.parse({ ...view, run_id: id, files: files.slice(0, MAX_LISTED_FILES) }),
  };
}

const askTool = (program: Program, team: Offer) =>
  tool({
    name: toolNameOf(team.name),
    description: `Give a task to the team "${team.name}". ${clip(team.description, MAX_DESCRIPTION_CHARS)}`,
    inputSchema: z.object({
      task: z.string().max(MAX_TASK_CHARS).describe('All that the team needs to know'),
      files: z
        .array(z.object({ path: z.string(), content: z.string() }))
        .optional()
        .describe('Text files for its workspace'),
      conversation: z
        .string()
        .optional()
        .describe("An earlier result's, to go on with its history and files, or to steer its live run"),
      wait_seconds,
    }),
    outputSchema: reportSchema,
    async run({ task, files, conversation, wait_seconds }, tell) {
      const id = await program.ask({
        team: team.name,
        task,
        attachments: files,
        conversation: conversation || undefined,
      });
      return report(program, id, wait_seconds, tell);
    },
  });

const readingTools = (program: Program) => [
  tool({
    name: 'get_run',
    description: 'Wait for a run, and get its answer or how it stands.',
    inputSchema: z.object({ run_id, wait_seconds }),
    outputSchema: reportSchema,
    annotations: { readOnlyHint: true },
    // It waits through an approval, or a model that polls would spin.
    run: ({ run_id, wait_seconds }, tell) => report(program, run_id, wait_seconds, tell, true),
  }),
  tool({
    name: 'read_run_file',
    description: "Read a file from a run's workspace.",
    inputSchema: z.object({ run_id, path: z.string() }),
    annotations: { readOnlyHint: true },
    async run({ run_id, path: written }) {
      const files = await program.files(run_id);
      const { path, entry } = files.find(written);
      const address = filePathOf(run_id, path);
      if (entrySize(entry) > MAX_FILE_BYTES)
        throw new Problem(
          'too_large',
          `${path} is over ${megabytes(MAX_FILE_BYTES)}. Download it from ${address}.`,
        );
      const bytes = await files.read(entry);
      if (isUtf8(bytes)) return { content: [{ type: 'text', text: bytes.toString() }] };
      const resource = {
        uri: `convoke:${address}`,
        mimeType: lookup(path) || undefined,
        blob: bytes.toString('base64'),
      };
      return { content: [{ type: 'resource', resource }] };
    },
  }),
];

const steeringTools = (program: Program) => [
  tool({
    name: 'answer_question',
    description: 'Answer a question that a run waits on. This cannot decide an approval.',
    inputSchema: z.object({ run_id, question_id: z.string(), answer: z.string(), wait_seconds }),
    outputSchema: reportSchema,
    async run({ run_id, question_id, answer, wait_seconds }, tell) {
      await program.answer(run_id, question_id, answer);
      return report(program, run_id, wait_seconds, tell);
    },
  }),
  tool({
    name: 'cancel_run',
    description: 'Stop a run for good.',
    inputSchema: z.object({ run_id }),
    outputSchema: reportSchema,
    annotations: { idempotentHint: true },
    async run({ run_id }, tell) {
      await program.cancel(run_id);
      return report(program, run_id, DEFAULT_WAIT_SECONDS, tell, true);
    },
  }),
];

export async function toolsFor(program: Program): Promise<Tool[]> {
  if (!hasRole(program.human, 'operator')) return readingTools(program);
  const asking = (await program.teams()).map((team) => askTool(program, team));
  return [...asking, ...readingTools(program), ...steeringTools(program)];
}
