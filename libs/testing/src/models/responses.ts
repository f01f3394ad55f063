import { bearerKey, digestOf, inTwo, LEAST_CACHED_TOKENS, OUTPUT_TOKENS, Refused, tokensIn } from './dialect';
import type { Bill, Dialect, Memory, Said } from './dialect';
import { ANONYMOUS_REASONING, widerResponses } from './outside/responses';
import { responsesAsChat, responsesRequestSchema, type ResponsesRequest } from './responses-protocol';

const NEVER_REASONS = /^gpt-4|^plain/;
const CACHE_STEP_TOKENS = 128;
const REASONS = { length: 'max_output_tokens', filtered: 'content_filter' };

/** OpenAI's Responses API. It caches every prefix, and ties each item of a reply to that reply's reasoning. */
export const responses: Dialect = {
  keyIn: bearerKey,
  tooLong: () => ({
    code: 'context_length_exceeded',
    message: 'Your input exceeds the context window of this model.',
  }),
  failure: {
    type: 'response.failed',
    response: { error: { code: 'server_error', message: 'The server had an error.' } },
  },
  wider: widerResponses,
  read(json, _, memory) {
    const request = responsesRequestSchema.parse(json);
    const { model, tools, instructions, input, include } = request;
    if (include && NEVER_REASONS.test(model))
      throw new Refused('Encrypted content is not supported with this model.');
    const seal = (thought: string) => `${digestOf(memory.account, model, thought)} ${thought}`;
    return {
      body: responsesAsChat(request),
      tokens: tokensIn([tools, instructions, ...input]),
      thoughts: thoughtsIn(input, seal),
      answer(said) {
        const bill = billFor(request, memory.cache);
        const output = itemsOf(said, include && seal, memory);
        const response = { id: memory.newId('resp'), object: 'response', model, output: [] };
        const status = said.finish ? 'incomplete' : 'completed';
        const ended = {
          ...response,
          status,
          output,
          incomplete_details: said.finish && { reason: REASONS[said.finish] },
          usage: {
            input_tokens: bill.input,
            input_tokens_details: { cached_tokens: bill.read },
            output_tokens: bill.output,
            total_tokens: bill.input + bill.output,
          },
        };
        return {
          events: [{ type: 'response.created', response }, ...output.flatMap(itemEvents)],
          closing: [{ type: `response.${status}`, response: ended }],
          bill,
        };
      },
    };
  },
};

function thoughtsIn(input: ResponsesRequest['input'], seal: (thought: string) => string): string[] {
  const ids = input.map((item) => ('id' in item && item.id) || '');
  return input.flatMap((item, index) => {
    const id = ids[index] as string;
    const reasoning = /_(rs_\d+)$/.exec(id)?.[1];
    if (reasoning && !ids.slice(0, index).includes(reasoning))
      throw new Refused(`Item '${id}' was provided without its required 'reasoning' item: '${reasoning}'.`);
    if (!('summary' in item)) return [];
    if (!item.encrypted_content) throw new Refused(`Item with id '${id}' not found.`, 404);
    if (id !== ANONYMOUS_REASONING && !ids[index + 1]?.endsWith(id))
      throw new Refused(`Item '${id}' of type 'reasoning' was provided without its required following item.`);
    const thought = item.encrypted_content.replace(/^\S+ /, '');
    if (item.encrypted_content !== seal(thought))
      throw new Refused('The encrypted content could not be verified.');
    return [thought];
  });
}

function billFor(
  { model, prompt_cache_key, tools, instructions, input }: ResponsesRequest,
  cache: Memory['cache'],
): Bill {
  const whole = [tools, instructions, ...input];
  let read = 0;
  for (const index of whole.keys()) {
    const prefix = whole.slice(0, index + 1);
    const digest = digestOf(model, prompt_cache_key, prefix);
    const tokens = tokensIn(prefix);
    if (cache.has(digest) && tokens >= LEAST_CACHED_TOKENS) read = tokens - (tokens % CACHE_STEP_TOKENS);
    cache.add(digest);
  }
  return { input: tokensIn(whole), read, written: 0, output: OUTPUT_TOKENS };
}

type Item = { type: string; id: string; content?: { text: string }[]; arguments?: string };

function itemsOf(
  { thought, text, calls }: Said,
  seal: ((thought: string) => string) | undefined,
  memory: Memory,
): Item[] {
  const reasoning = thought
    ? [{ type: 'reasoning', id: memory.newId('rs'), summary: [], encrypted_content: seal?.(thought) ?? null }]
    : [];
  const idFor = (prefix: string) => [memory.newId(prefix), ...reasoning.map(({ id }) => id)].join('_');
  const message = {
    type: 'message',
    id: idFor('msg'),
    role: 'assistant',
    status: 'completed',
    phase: calls.length > 0 ? 'commentary' : 'final_answer',
    content: [{ type: 'output_text', text, annotations: [] }],
  };
  return [
    ...reasoning,
    ...(text ? [message] : []),
    ...calls.map(({ custom, arguments: args, ...call }) => ({
      ...(custom
        ? { type: 'custom_tool_call', id: idFor('ctc'), input: args }
        : { type: 'function_call', id: idFor('fc'), arguments: args }),
      call_id: memory.newId('call'),
      status: 'completed',
      ...call,
    })),
  ];
}

function itemEvents(item: Item, output_index: number): object[] {
  const [part] = item.content ?? [];
  const at = { item_id: item.id, output_index, ...(part && { content_index: 0 }) };
  const empty = part ? { content: [] } : item.type === 'function_call' && { arguments: '' };
  const kind = part ? 'output_text' : 'function_call_arguments';
  const whole = part?.text ?? item.arguments;
  return [
    { type: 'response.output_item.added', output_index, item: { ...item, ...empty } },
    ...(part ? [{ type: 'response.content_part.added', ...at, part: { ...part, text: '' } }] : []),
    ...(whole ? inTwo(whole, 3) : []).map((delta) => ({ type: `response.${kind}.delta`, ...at, delta })),
    { type: 'response.output_item.done', output_index, item },
  ];
}
