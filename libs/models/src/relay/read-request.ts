import type { IncomingMessage, ServerResponse } from 'node:http';
import { Problem } from '@convoke/contracts';
import { BYTES_PER_TOKEN } from '../request';
import type { ModelSpec } from '../spec';
import type { Body } from '../wire';
import { admit } from './admission';
import type { WireApi } from './apis';
import { DIALECTS } from './dialects';
import { refuseCall, sendJson } from './errors';
import { isObject, objectIn } from './json';

const MAX_REQUEST_MB = 32;
/** Providers scale an image down, so that the largest cost about this. */
const TOKENS_PER_IMAGE = 3000;

const ROUTES = new Map<string, { api: WireApi; counts?: true }>([
  ['POST /chat/completions', { api: 'openai-compatible' }],
  ['POST /responses', { api: 'openai-responses' }],
  ['POST /responses/input_tokens', { api: 'openai-responses', counts: true }],
  ['POST /messages', { api: 'anthropic' }],
  ['POST /messages/count_tokens', { api: 'anthropic', counts: true }],
]);

/** An agent's call, with only what may be passed to a provider. */
export interface WireRequest {
  api: WireApi;
  /** A high estimate. */
  inputTokens: number;
  /** What it asked for. */
  maxOutputTokens: number | undefined;
  /** A call without tools is for a title or a summary, and no step of the agent's work. */
  hasTools: boolean;
  streams: boolean;
  /** In a stream of Chat Completions, usage comes only to a client that asks for it. */
  wantsUsage: boolean;
  body: Body;
  listHeaders: Record<string, string> | undefined;
}

/** Answers by itself, and returns undefined, whatever costs nothing or cannot be passed on. */
export async function readWireRequest(
  request: IncomingMessage,
  response: ServerResponse,
  spec: ModelSpec,
): Promise<WireRequest | undefined> {
  const [path = ''] = (request.url ?? '').split('?');
  const asked = `${request.method} ${path.replace(/^(\/v1)+/, '')}`;
  if (asked === 'GET /models') return void sendJson(response, 200, modelList(spec));
  const route = ROUTES.get(asked);
  if (!route) {
    const served = 'POST /v1/chat/completions, /v1/responses and /v1/messages';
    return void refuseCall(response, undefined, 404, `Convoke's model proxy serves only ${served}.`);
  }
  const { api, counts } = route;
  const bytes = await bodyOf(request);
  if (bytes === 'cut off') return void response.destroy();
  if (bytes === 'too large')
    return void refuseCall(response, api, 413, `The request is larger than ${MAX_REQUEST_MB} MB.`);
  try {
    const call = callIn(bytes, api, request);
    if (!counts) return call;
    sendJson(response, 200, { input_tokens: call.inputTokens });
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    refuseCall(response, api, 400, error.message);
  }
  return undefined;
}

function callIn(bytes: Buffer, api: WireApi, { headers }: IncomingMessage): WireRequest {
  const sent = parse(bytes);
  const dialect = DIALECTS[api];
  const { body, images, imageChars } = admit(sent, dialect);
  const cap = sent.max_completion_tokens ?? sent.max_output_tokens ?? sent.max_tokens ?? undefined;
  if (cap !== undefined && !(Number.isSafeInteger(cap) && Number(cap) > 0))
    throw new Problem('invalid', 'The limit of output tokens must be a whole number above 0.');
  return {
    api,
    inputTokens: Math.ceil((bytes.length - imageChars) / BYTES_PER_TOKEN) + images * TOKENS_PER_IMAGE,
    maxOutputTokens: cap as number | undefined,
    hasTools: 'tools' in body,
    streams: sent.stream === true,
    wantsUsage: api !== 'openai-compatible' || objectIn(sent.stream_options).include_usage === true,
    body,
    listHeaders: dialect.listHeaders?.(headers),
  };
}

function parse(bytes: Buffer): Body {
  try {
    const sent: unknown = JSON.parse(bytes.toString());
    if (isObject(sent)) return sent;
  } catch {
    // The same answer as for JSON of another kind.
  }
  throw new Problem('invalid', 'The body of the request must be a JSON object, and not compressed.');
}

/** What comes after the limit is read and dropped, since a client looks at the answer only once it has sent all. */
function bodyOf(request: IncomingMessage): Promise<Buffer | 'too large' | 'cut off'> {
  return new Promise((resolve) => {
    const chunks: Buffer[] = [];
    let size = 0;
    if (request.destroyed) resolve('cut off');
    request.on('data', (chunk: Buffer) => {
      if ((size += chunk.length) <= MAX_REQUEST_MB * 2 ** 20) return void chunks.push(chunk);
      chunks.length = 0;
      resolve('too large');
    });
    request.on('end', () => resolve(Buffer.concat(chunks.splice(0))));
    for (const event of ['error', 'close']) request.on(event, () => resolve('cut off'));
  });
}

/** With the fields of both OpenAI's list and Anthropic's. */
function modelList({ name: id, providerName }: ModelSpec): Body {
  const openAi = { id, object: 'model', created: 0, owned_by: providerName };
  const anthropic = { type: 'model', display_name: id, created_at: new Date(0).toISOString() };
  return { object: 'list', data: [{ ...openAi, ...anthropic }], has_more: false, first_id: id, last_id: id };
}
