import { chatRequestSchema } from './chat-protocol';
import { bearerKey, inTwo, OUTPUT_TOKENS, tokensIn, type Dialect } from './dialect';
import { widerChat } from './outside/chat';

const FINISHES = { length: 'length', filtered: 'content_filter' };

export const delta = (fields: object, finish_reason: string | null = null) => ({
  choices: [{ index: 0, delta: fields, finish_reason }],
});

/** Chat Completions. Its cache holds the system prompt and the tools. */
export const chat: Dialect = {
  keyIn: bearerKey,
  tooLong: (_, contextWindow) => ({
    code: 'context_length_exceeded',
    message: `This model's maximum context length is ${contextWindow} tokens.`,
  }),
  failure: { error: { code: 502, message: 'Upstream' } },
  wider: widerChat,
  read(json, _, memory) {
    const body = chatRequestSchema.parse(json);
    const { messages, tools } = body;
    const tokens = tokensIn([messages, tools]);
    return {
      body,
      tokens,
      thoughts: messages.flatMap((message) =>
        'reasoning_content' in message && message.reasoning_content
          ? [message.reasoning_content as string]
          : [],
      ),
      answer({ text, calls, thought, finish }) {
        const prefix = JSON.stringify([messages[0], tools]);
        const read = memory.cache.has(prefix) ? Math.floor(prefix.length / 4) : 0;
        memory.cache.add(prefix);
        const usage = {
          prompt_tokens: tokens,
          completion_tokens: OUTPUT_TOKENS,
          prompt_tokens_details: { cached_tokens: read },
        };
        return {
          events: [
            ...(thought ? inTwo(thought, 3) : []).map((reasoning_content) => delta({ reasoning_content })),
            delta({ role: 'assistant', content: text.slice(0, 3) }),
            delta({ content: text.slice(3) }),
            ...calls.flatMap(({ name, arguments: args }, index) =>
              [
                {
                  index,
                  id: memory.newId('call'),
                  type: 'function',
                  function: { name, arguments: args.slice(0, 5) },
                },
                { index, function: { arguments: args.slice(5) } },
              ].map((piece) => delta({ tool_calls: [piece] })),
            ),
          ],
          closing: [
            delta({}, finish ? FINISHES[finish] : calls.length > 0 ? 'tool_calls' : 'stop'),
            { choices: [], usage },
          ],
          bill: { input: tokens, read, written: 0, output: OUTPUT_TOKENS },
        };
      },
    };
  },
};
