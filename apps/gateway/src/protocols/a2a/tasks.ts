import { Artifact, Message, Role, TaskState, type Task, type TaskStatus } from '@a2a-js/sdk';
import { ContentTypeNotSupportedError } from '@a2a-js/sdk/errors';
import {
  isTrouble,
  runStatusSchema,
  type Attachment,
  type RunStanding,
  type RunStatus,
  type RunView,
} from '@convoke/contracts';
import { entrySize, sha256 } from '@convoke/workspace';
import { extension, lookup } from 'mime-types';
import { questionOf, type Program } from '../program';
import { filePathOf, outcomeOf } from '../wording';

const MAX_FILES = 200;
const MAX_INLINE_BYTES = 8 * 2 ** 20;

/** `AUTH_REQUIRED` is A2A's wait for a say that is given elsewhere. `INPUT_REQUIRED` would invite the caller to give it. */
const STATES: Record<RunStatus, TaskState> = {
  running: TaskState.TASK_STATE_WORKING,
  waiting_approval: TaskState.TASK_STATE_AUTH_REQUIRED,
  paused: TaskState.TASK_STATE_AUTH_REQUIRED,
  completed: TaskState.TASK_STATE_COMPLETED,
  completed_with_failures: TaskState.TASK_STATE_COMPLETED,
  failed: TaskState.TASK_STATE_FAILED,
  rejected: TaskState.TASK_STATE_REJECTED,
  cancelled: TaskState.TASK_STATE_CANCELED,
};

export const stateOf = (standing: Pick<RunStanding, 'status' | 'waiting_on'>): TaskState =>
  questionOf(standing) ? TaskState.TASK_STATE_INPUT_REQUIRED : STATES[standing.status];

/** The statuses that a run in this state can have. */
export const statusesOf = (state: TaskState): RunStatus[] =>
  runStatusSchema.options.filter((status) =>
    state === TaskState.TASK_STATE_INPUT_REQUIRED ? status === 'waiting_approval' : STATES[status] === state,
  );

export function statusOf(
  run: Pick<RunView, 'id' | 'conversation'>,
  state: TaskState,
  text: string | null,
  at: string | null,
): TaskStatus {
  const message = {
    messageId: `${run.id}-${sha256(text ?? '').slice(0, 12)}`,
    taskId: run.id,
    contextId: run.conversation,
    role: Role.ROLE_AGENT,
    parts: [{ text }],
  };
  return { state, message: text ? Message.fromJSON(message) : undefined, timestamp: at ?? undefined };
}

/** A run as a task, without its artifacts. */
export function taskOf(view: RunView): Task {
  const { id, conversation, status, answer, scripted, usage, ended_at } = view;
  const text =
    answer !== null || (status === 'running' && !view.waiting_on.some(isTrouble))
      ? null
      : (questionOf(view)?.description ?? outcomeOf(view));
  return {
    id,
    contextId: conversation,
    status: statusOf(view, stateOf(view), text, ended_at),
    artifacts: [],
    history: [],
    metadata: { convoke: { status, scripted, usage } },
  };
}

export const answerOf = (view: RunView, postscript = ''): Artifact[] =>
  view.answer === null
    ? []
    : [
        Artifact.fromJSON({
          artifactId: 'answer',
          name: 'answer',
          parts: [{ text: outcomeOf(view) + postscript }],
        }),
      ];

/** The answer, and then the files: their bytes while there is room, and else their addresses. */
export async function artifactsOf(program: Program, view: RunView, origin: string): Promise<Artifact[]> {
  const products = await program.products(view);
  const rest =
    products.length > MAX_FILES
      ? `\n\n${products.length - MAX_FILES} more files are at ${origin}/v1/runs/${view.id}/files.`
      : '';
  const artifacts = answerOf(view, rest);
  let room = MAX_INLINE_BYTES;
  for (const file of products.slice(0, MAX_FILES)) {
    const { path, entry } = file;
    const fits = entrySize(entry) <= room;
    if (fits) room -= entrySize(entry);
    const content = fits
      ? { raw: (await file.read()).toString('base64') }
      : { url: origin + filePathOf(view.id, path) };
    const part = { ...content, filename: path, mediaType: lookup(path) || 'application/octet-stream' };
    artifacts.push(Artifact.fromJSON({ artifactId: `file:${path}`, name: path, parts: [part] }));
  }
  return artifacts;
}

/** A message's text and data as a task's text, and its files as attachments. */
export function orderIn({ parts }: Message): { task: string; attachments: Attachment[] } {
  const attachments: Attachment[] = [];
  const texts = parts.map(({ content, filename, mediaType }) => {
    if (content?.$case === 'text') return content.value;
    if (content?.$case === 'data') return JSON.stringify(content.value);
    if (content?.$case !== 'raw')
      throw new ContentTypeNotSupportedError(
        'A part must hold text, data or bytes. Convoke fetches no address for a caller.',
      );
    const path = filename || `attachment-${attachments.length + 1}.${extension(mediaType) || 'bin'}`;
    attachments.push({ path, content: Buffer.from(content.value).toString('base64'), encoding: 'base64' });
    return `(Attached: ${path})`;
  });
  return { task: texts.join('\n'), attachments };
}
