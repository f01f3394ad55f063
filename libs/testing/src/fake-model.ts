import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import { z } from 'zod';
import { chatRequestSchema, type ChatRequest } from './chat-protocol';
import { serveOnLoopback } from './loopback';

export { chatRequestSchema };

/** One request, as a script sees it. */
export interface Asked {
  agent: string;
  /** How many replies its history holds. */
  step: number;
  /** Its first user message. */
  task: string;
  /** All that has come since its last reply. */
  news: string;
  /** Every message, as one text. */
  all: string;
  body: ChatRequest;
  headers: IncomingHttpHeaders;
}

export type Call = { name: string; arguments: string };
/** Text, calls, both, or a response written by hand. */
export type Reply =
  string | Call | Call[] | { text: string; calls: Call[] } | { raw(response: ServerResponse): void };
export type Play = Reply | ((asked: Asked) => Reply | Promise<Reply>);
/** For each agent, its replies in order, or one function for all of them. */
export type Script = Record<string, Play[] | ((asked: Asked) => Reply | Promise<Reply>)>;

export const call = (name: string, args: object | string = {}): Call => ({
  name,
  arguments: typeof args === 'string' ? args : JSON.stringify(args),
});

export const httpError = (status: number, error: object, headers: Record<string, string> = {}): Reply => ({
  raw: (response) =>
    response
      .writeHead(status, { 'content-type': 'application/json', ...headers })
      .end(JSON.stringify({ error })),
});

export const chunks = (...each: object[]): Reply => ({
  raw(response) {
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(each.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join(''));
  },
});

export const delta = (fields: object, finish_reason: string | null = null) => ({
  choices: [{ index: 0, delta: fields, finish_reason }],
});

/** A call that never answers. */
export const hang: Reply = { raw: () => {} };

export interface FakeModelOptions {
  key?: string;
  /** Requests of more tokens than this are refused as too long. */
  contextWindow?: number;
}

export type FakeModel = Awaited<ReturnType<typeof startFakeModel>>;

/** An OpenAI-compatible server that plays a script. It refuses what real servers refuse, and any call that the script lacks. */
export async function startFakeModel(
  script: Script,
  { key, contextWindow = Infinity }: FakeModelOptions = {},
) {
  const requests: Asked[] = [];
  const refusals: string[] = [];
  const prefixes = new Set<string>();
  let ids = 0;

  async function answer(headers: IncomingHttpHeaders, json: string): Promise<Reply> {
    const refuse = (message: string) => {
      refusals.push(message);
      return httpError(400, { message });
    };
    if (key && headers.authorization !== `Bearer ${key}`)
      return httpError(401, { message: `Incorrect API key: ${headers.authorization}` });
    const { data: body, error } = chatRequestSchema.safeParse(JSON.parse(json));
    if (!body) return refuse(z.prettifyError(error));
    const tokens = Math.ceil(JSON.stringify([body.messages, body.tools]).length / 4);
    if (tokens > contextWindow)
      return httpError(400, {
        code: 'context_length_exceeded',
        message: `This model's maximum context length is ${contextWindow} tokens.`,
      });

    const { messages } = body;
    const textOf = (some: typeof messages) => some.map(({ content }) => content ?? '').join('\n');
    const asked: Asked = {
      agent: /^You are "([^"]+)"/.exec(messages[0]?.content ?? '')?.[1] ?? '',
      step: messages.filter(({ role }) => role === 'assistant').length,
      task: messages[1]?.content ?? '',
      news: textOf(
        messages.slice(Math.max(1, messages.findLastIndex(({ role }) => role === 'assistant') + 1)),
      ),
      all: textOf(messages),
      body,
      headers,
    };
    requests.push(asked);
    const plays = script[asked.agent];
    const play = Array.isArray(plays) ? plays[asked.step] : plays;
    if (play === undefined)
      return refuse(`The script has no step ${asked.step} for "${asked.agent}", who was told: ${asked.news}`);
    const reply = typeof play === 'function' ? await play(asked) : play;
    if (typeof reply === 'object' && 'raw' in reply) return reply;

    const { text, calls } =
      typeof reply === 'string'
        ? { text: reply, calls: [] }
        : 'calls' in reply
          ? reply
          : { text: '', calls: [reply].flat() };
    const prefix = JSON.stringify([messages[0], body.tools]);
    const cached_tokens = prefixes.has(prefix) ? Math.floor(prefix.length / 4) : 0;
    prefixes.add(prefix);
    return chunks(
      delta({ role: 'assistant', content: text.slice(0, 3) }),
      delta({ content: text.slice(3) }),
      ...calls.flatMap(({ name, arguments: args }, index) => [
        delta({
          tool_calls: [
            { index, id: `call_${++ids}`, type: 'function', function: { name, arguments: args.slice(0, 5) } },
          ],
        }),
        delta({ tool_calls: [{ index, function: { arguments: args.slice(5) } }] }),
      ]),
      delta({}, calls.length > 0 ? 'tool_calls' : 'stop'),
      {
        choices: [],
        usage: { prompt_tokens: tokens, completion_tokens: 20, prompt_tokens_details: { cached_tokens } },
      },
    );
  }

  const server = await serveOnLoopback(async ({ method, url, headers }, json, response) => {
    const reply =
      method === 'POST' && url === '/v1/chat/completions'
        ? await answer(headers, json)
        : httpError(404, { message: 'Not found' });
    if (typeof reply === 'object' && 'raw' in reply) reply.raw(response);
  });
  return {
    url: `${server.url}/v1`,
    requests,
    /** What it refused as malformed or unscripted. A test should end with none. */
    refusals,
    of: (agent: string) => requests.filter((asked) => asked.agent === agent),
    stop: server.stop,
  };
}
