import { setTimeout as sleep } from 'node:timers/promises';
import type { Message } from '@convoke/contracts';
import { callModel, costUsd, estimateTokens, resolveModel, worstCostUsd } from '@convoke/models';
import { Secrets } from '@convoke/platform';
import OpenAI from 'openai';

const AT_ONCE = 20;
const MODEL = 'gpt-4.1-mini';
const system = 'You are "coder". Do the task, and say what you did. '.repeat(30);
const task = 'Write the login page. '.repeat(20);
const tools = Array.from({ length: 10 }, (_, index) => ({
  name: `tool_${index}`,
  description: 'Does one thing to a file of the workspace. '.repeat(4),
  parameters: {
    type: 'object',
    properties: { path: { type: 'string' }, content: { type: 'string' }, line: { type: 'integer' } },
    required: ['path'],
  },
}));

/** Each makes one call of about 1,500 tokens. Convoke's does all that a step asks of its models. */
export function callers(url: string): Record<string, () => Promise<unknown>> {
  const client = new OpenAI({ baseURL: url, apiKey: 'key', organization: null, project: null });
  const plain = {
    model: MODEL,
    messages: [
      { role: 'system' as const, content: system },
      { role: 'user' as const, content: task },
    ],
    tools: tools.map((tool) => ({ type: 'function' as const, function: tool })),
  };
  const env = { OPENAI_BASE_URL: url, OPENAI_API_KEY: 'a key of the benchmark' };
  const secrets = new Secrets('a secret key of the benchmark', env);
  const messages: Message[] = [{ role: 'user', text: task }];
  const asker = { cacheKey: 'actor', openCalls: [], agent: 'coder', step: 0, members: [] };
  return {
    'openai, not streamed': () => client.chat.completions.create(plain),
    'openai, streamed': () => client.chat.completions.stream(plain).finalChatCompletion(),
    async Convoke() {
      const spec = await resolveModel(`openai/${MODEL}`, {}, env);
      const request = { ...asker, system, messages, tools: [...tools], maxOutputTokens: 1000 };
      worstCostUsd(spec, estimateTokens(request), request.maxOutputTokens);
      const outcome = await callModel(spec, request, { signal: new AbortController().signal, secrets });
      if (!outcome.ok) throw new Error(outcome.failure.reason);
      return costUsd(spec, outcome.usage);
    },
  };
}

/** This process's CPU, with the garbage collection that follows the calls. */
export async function cpuMsPerCall(call: () => Promise<unknown>, calls: number): Promise<number> {
  const before = process.cpuUsage();
  let left = calls;
  await Promise.all(
    Array.from({ length: AT_ONCE }, async () => {
      while (left-- > 0) await call();
    }),
  );
  await sleep(100);
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000 / calls;
}
