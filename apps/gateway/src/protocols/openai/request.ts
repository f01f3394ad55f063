import { Problem, type Attachment } from '@convoke/contracts';
import { extension } from 'mime-types';
import { z } from 'zod';

const MAX_MESSAGES = 2000;
const DATA_URL = /^data:([^;,]*)(?:;[^;,]*)*?;base64,/i;

const partSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.literal('refusal'), refusal: z.string() }),
  z.object({ type: z.literal('image_url'), image_url: z.object({ url: z.string() }) }),
  z.object({
    type: z.literal('file'),
    file: z.object({ filename: z.string().optional(), file_data: z.string('must hold the file itself') }),
  }),
]);

/** Sampling settings and `tools` are passed over: the team has its own. What would change the reply's shape is refused. */
export const completionRequestSchema = z.object({
  model: z.string().min(1).max(200),
  messages: z
    .array(
      z.object({
        role: z.enum(['system', 'developer', 'user', 'assistant', 'tool', 'function']),
        content: z.preprocess(
          (content) => (typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? [])),
          z.array(partSchema),
        ),
      }),
    )
    .max(MAX_MESSAGES)
    .refine((messages) => messages.at(-1)?.role === 'user', "must end with the user's message"),
  stream: z.boolean().nullish(),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).nullish(),
  n: z.literal(1, 'a team gives one answer').nullish(),
  tool_choice: z.enum(['auto', 'none'], "a team calls its own tools, and never the caller's").nullish(),
  response_format: z
    .object({ type: z.literal('text', 'a team answers in text; ask for the format in the message') })
    .nullish(),
});
export type CompletionRequest = z.infer<typeof completionRequestSchema>;

export interface Said {
  role: CompletionRequest['messages'][number]['role'];
  text: string;
  files: Attachment[];
}

/** Each message as text, with its pictures and files as attachments that the text names. */
export function saidIn({ messages }: CompletionRequest): Said[] {
  let count = 0;
  return messages.map(({ role, content }) => {
    const files: Attachment[] = [];
    const attach = (data: string, name?: string) => {
      const [head = '', type = ''] = DATA_URL.exec(data) ?? [];
      count++;
      const path = name ?? `attachment-${count}.${extension(type) || 'bin'}`;
      files.push({ path, content: data.slice(head.length), encoding: 'base64' });
      return `(Attached: ${path})`;
    };
    const texts = content.map((part) => {
      if (part.type === 'text') return part.text;
      if (part.type === 'refusal') return part.refusal;
      if (part.type === 'file') return attach(part.file.file_data, part.file.filename);
      if (DATA_URL.test(part.image_url.url)) return attach(part.image_url.url);
      throw new Problem('invalid', 'Convoke fetches no image for a caller. Send it as a base64 data: URL.');
    });
    return { role, text: texts.join('\n').trim(), files };
  });
}

const instructs = ({ role }: Said) => role === 'system' || role === 'developer';

/** What the team is asked. `known` says that its conversation already holds the earlier messages. */
export function orderOf(chat: Said[], known: boolean): { task: string; attachments: Attachment[] } {
  const last = chat.at(-1) as Said;
  if (!last.text) throw new Problem('invalid', "The user's message is empty.");
  const earlier = known ? [] : chat.slice(0, -1).filter((said) => !instructs(said));
  const section = (title: string, lines: string[]) =>
    lines.length > 0 ? [`${title}\n${lines.join('\n')}`] : [];
  const background = [
    ...section(
      "The caller's instructions:",
      chat.filter(instructs).map(({ text }) => text),
    ),
    ...section(
      'The conversation so far:',
      earlier.map(({ role, text }) => `${role}: ${text}`),
    ),
  ];
  // Of two files with one name, the later is the one that is meant.
  const files = new Map([...earlier, last].flatMap((said) => said.files).map((file) => [file.path, file]));
  return {
    task: background.length > 0 ? [...background, `The request:\n${last.text}`].join('\n\n') : last.text,
    attachments: [...files.values()],
  };
}
