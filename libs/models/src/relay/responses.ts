import { Problem } from '@convoke/contracts';
import { LEAST_OUTPUT_TOKENS } from '../native/responses-request';
import type { Body } from '../wire';
import type { Dialect } from './dialect';
import { isObject, objectIn, objectsIn, pick, textIn } from './json';

const STORED_STATE = ['previous_response_id', 'conversation', 'prompt'];
const CLIENT_CALLS = [
  'function_call',
  'custom_tool_call',
  'local_shell_call',
  'shell_call',
  'apply_patch_call',
];
const CLIENT_TOOLS = ['function', 'custom', 'namespace', 'local_shell', 'apply_patch'];
const LAST_EVENTS = ['response.completed', 'response.incomplete', 'response.failed'];
const ENCRYPTED_REASONING = 'reasoning.encrypted_content';

/** Without its encrypted content, the id of reasoning refers to what the provider has stored. */
function withoutStoredReasoning(item: unknown): unknown[] {
  if (!isObject(item) || item.type !== 'reasoning' || item.encrypted_content) return [item];
  return objectsIn(item.content).length > 0 ? [{ ...item, id: undefined }] : [];
}

/** OpenAI's Responses API. */
export const responses: Dialect = {
  fields: ['parallel_tool_calls', 'prompt_cache_key', 'temperature', 'text', 'top_p', 'truncation'],
  conversation: 'input',
  contentTypes: new Set([
    ...CLIENT_CALLS.flatMap((call) => [call, `${call}_output`]),
    ...['message', 'reasoning', 'compaction', 'tool_search_call', 'tool_search_output', 'additional_tools'],
    ...['input_text', 'input_image', 'input_file', 'output_text', 'refusal', 'reasoning_text', 'text'],
  ]),
  isClientTool: ({ type, execution, environment }) =>
    CLIENT_TOOLS.includes(textIn(type)) ||
    (type === 'tool_search' && execution === 'client') ||
    (type === 'shell' && objectIn(environment).type === 'local'),

  admit(sent) {
    const stored = STORED_STATE.find((field) => sent[field]);
    if (stored)
      throw new Problem(
        'invalid',
        `"${stored}" refers to what the provider has stored, which an agent may not read. Send the whole conversation in "input".`,
      );
    const { input, instructions, reasoning, include } = sent;
    return {
      instructions: textIn(instructions) || undefined,
      input: Array.isArray(input) ? input.flatMap(withoutStoredReasoning) : input,
      reasoning: isObject(reasoning) ? pick(reasoning, ['effort', 'summary', 'context']) : undefined,
      include: [include].flat().includes(ENCRYPTED_REASONING) ? [ENCRYPTED_REASONING] : undefined,
    };
  },

  write: (body, _spec, maxOutputTokens) => ({
    store: false,
    ...body,
    max_output_tokens: Math.max(maxOutputTokens, LEAST_OUTPUT_TOKENS),
  }),

  accountOf(event) {
    if (event.type === 'error' || event.error) return event;
    if (!LAST_EVENTS.includes(textIn(event.type))) return undefined;
    return { type: event.type, response: { ...objectIn(event.response), output: null } };
  },

  outputIn: ({ item, delta }) => (item || delta ? textIn(delta).length : undefined),

  assemble(events) {
    const response = objectIn(events.findLast((event) => event.response)?.response);
    if (objectsIn(response.output).length > 0) return response;
    const done = events.filter(({ type }) => type === 'response.output_item.done');
    return { ...response, output: done.map(({ item }) => item) };
  },

  eventsOf({ message: { text, calls }, usage: { input_tokens, output_tokens }, responseModel: model }, id) {
    const part = { type: 'output_text', text, annotations: [] };
    const output: Body[] = [
      ...(text ? [{ type: 'message', id: `msg_${id}`, role: 'assistant', content: [part] }] : []),
      ...calls.map((call) => ({ ...call, type: 'function_call', id: `fc_${call.id}`, call_id: call.id })),
    ].map((item) => ({ ...item, status: 'completed' }));
    const head = { id: `resp_${id}`, object: 'response', created_at: Math.floor(Date.now() / 1000), model };
    const usage = {
      input_tokens,
      input_tokens_details: { cached_tokens: 0 },
      output_tokens,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: input_tokens + output_tokens,
    };
    return [
      { type: 'response.created', response: { ...head, status: 'in_progress', output: [] } },
      ...output.flatMap(eventsOfItem),
      { type: 'response.completed', response: { ...head, status: 'completed', output, usage } },
    ].map((event, sequence_number) => ({ ...event, sequence_number }));
  },

  // Codex reads only `response.failed`, and OpenAI's client throws only at `error`.
  errorEvent: (error) => ({
    type: 'response.failed',
    error,
    response: { status: 'failed', output: [], error },
  }),
};

function eventsOfItem(item: Body, output_index: number): Body[] {
  const at = { item_id: item.id, output_index };
  const [part] = objectsIn(item.content);
  const pieces = part
    ? [
        { type: 'response.content_part.added', ...at, content_index: 0, part: { ...part, text: '' } },
        { type: 'response.output_text.delta', ...at, content_index: 0, delta: part.text },
        { type: 'response.output_text.done', ...at, content_index: 0, text: part.text },
        { type: 'response.content_part.done', ...at, content_index: 0, part },
      ]
    : [
        { type: 'response.function_call_arguments.delta', ...at, delta: item.arguments },
        { type: 'response.function_call_arguments.done', ...at, arguments: item.arguments },
      ];
  const opened = { ...item, status: 'in_progress', ...(part ? { content: [] } : { arguments: '' }) };
  return [
    { type: 'response.output_item.added', output_index, item: opened },
    ...pieces,
    { type: 'response.output_item.done', output_index, item },
  ];
}
