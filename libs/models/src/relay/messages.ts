import { thinkingWithin } from '../native/anthropic-request';
import { isJsonObject, type Body } from '../wire';
import type { Dialect } from './dialect';
import { objectIn, objectsIn, textIn } from './json';

const CLIENT_TOOL = /^(custom|(bash|text_editor|memory|computer)_\d+)$/;
/** Those that change how a reply is written, and neither its price nor what the provider does for it. */
const HARMLESS_BETA =
  /^(claude-code|(interleaved|redact|adaptive)-thinking|thinking-[a-z-]+|fine-grained-tool-streaming|token-efficient-tools|advanced-tool-use|context-management|effort|structured-outputs|task-budgets|prompt-caching(-scope)?|mid-conversation-(system[a-z-]*|output-config)|model-context-window-exceeded|computer-use)-[\d-]+$/;
const ACCOUNT_EVENTS = ['message_start', 'message_delta', 'message_stop', 'error'];
const PIECES = ['text', 'thinking', 'signature', 'partial_json'];

/** Anthropic's Messages API. */
export const messages: Dialect = {
  fields: ['output_config', 'output_format', 'stop_sequences', 'temperature', 'thinking', 'top_k', 'top_p'],
  conversation: 'messages',
  contentTypes: new Set([
    ...['text', 'image', 'document', 'search_result', 'thinking', 'redacted_thinking'],
    ...['tool_use', 'tool_result', 'tool_reference'],
  ]),
  isClientTool: ({ type }) => CLIENT_TOOL.test(textIn(type ?? 'custom')),

  admit({ system, cache_control, context_management }) {
    // Compaction by the provider is a further call, which the reported usage leaves out.
    const edits = objectsIn(objectIn(context_management).edits).filter(({ type }) =>
      textIn(type).startsWith('clear_'),
    );
    return { system, cache_control, context_management: edits.length > 0 ? { edits } : undefined };
  },

  listHeaders(sent): Record<string, string> {
    const betas = textIn(sent['anthropic-beta'])
      .split(',')
      .map((beta) => beta.trim())
      .filter((beta) => HARMLESS_BETA.test(beta));
    return betas.length > 0 ? { 'anthropic-beta': betas.join(',') } : {};
  },

  write(body, _spec, max_tokens) {
    const wanted = objectIn(body.thinking);
    if (wanted.type !== 'enabled') return { ...body, max_tokens };
    const thinking = thinkingWithin({ ...wanted, budget_tokens: Number(wanted.budget_tokens) }, max_tokens);
    // Clearing old thinking is refused when there is no thinking.
    return { ...body, max_tokens, thinking, ...(!thinking && { context_management: undefined }) };
  },

  accountOf: (event) => (event.error || ACCOUNT_EVENTS.includes(textIn(event.type)) ? event : undefined),

  outputIn({ type, delta }) {
    if (!textIn(type).startsWith('content_block')) return undefined;
    const { text, thinking, partial_json } = objectIn(delta);
    return textIn(text ?? thinking ?? partial_json).length;
  },

  assemble(events) {
    const message: Body = {};
    const blocks = new Map<unknown, Body>();
    for (const event of events) {
      const delta = objectIn(event.delta);
      if (event.type === 'message_start') Object.assign(message, event.message);
      if (event.type === 'content_block_start') blocks.set(event.index, { ...objectIn(event.content_block) });
      if (event.type === 'message_delta') {
        const counts = Object.entries(objectIn(event.usage)).filter(([, count]) => count !== null);
        Object.assign(message, delta, {
          usage: { ...objectIn(message.usage), ...Object.fromEntries(counts) },
        });
      }
      const block = blocks.get(event.index);
      if (!block) continue;
      for (const field of PIECES)
        if (delta[field]) block[field] = textIn(block[field]) + textIn(delta[field]);
      if (delta.citation) block.citations = [...objectsIn(block.citations), delta.citation];
    }
    const content = [...blocks.values()].map(({ partial_json: json, ...block }) =>
      isJsonObject(textIn(json)) ? { ...block, input: JSON.parse(textIn(json)) as unknown } : block,
    );
    return { ...message, content };
  },

  eventsOf({ message: { text, calls }, usage: { input_tokens, output_tokens }, responseModel: model }, id) {
    const blocks = [
      ...(text ? [{ block: { type: 'text', text: '' }, delta: { type: 'text_delta', text } }] : []),
      ...calls.map((call) => ({
        block: { type: 'tool_use', id: call.id, name: call.name, input: {} },
        delta: { type: 'input_json_delta', partial_json: call.arguments },
      })),
    ];
    const open = { stop_reason: null, stop_sequence: null };
    const head = { id: `msg_${id}`, type: 'message', role: 'assistant', model, content: [], ...open };
    return [
      { type: 'message_start', message: { ...head, usage: { input_tokens, output_tokens: 0 } } },
      ...blocks.flatMap(({ block, delta }, index) => [
        { type: 'content_block_start', index, content_block: block },
        { type: 'content_block_delta', index, delta },
        { type: 'content_block_stop', index },
      ]),
      {
        type: 'message_delta',
        delta: { ...open, stop_reason: calls.length > 0 ? 'tool_use' : 'end_turn' },
        usage: { output_tokens },
      },
      { type: 'message_stop' },
    ];
  },

  errorEvent: (error) => ({ type: 'error', error }),
};
