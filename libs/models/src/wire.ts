import type { Message, ToolCall } from '@convoke/contracts';
import type { ModelRequest } from './request';
import type { ModelSpec } from './spec';

export type Body = Record<string, unknown>;

/** What Gemini takes in place of the signature that another model's call cannot have. */
const FOREIGN_SIGNATURE = {
  extra_content: { google: { thought_signature: 'skip_thought_signature_validator' } },
};

/** Stored messages become a provider's only here, at the call. The tools are added to its JSON. */
export function requestBody(
  spec: ModelSpec,
  { system, messages, maxOutputTokens, cacheKey, images }: ModelRequest,
): Body {
  return {
    ...(spec.providerName === 'openai' && { prompt_cache_key: cacheKey }),
    ...outputCap(spec, maxOutputTokens),
    ...optionsOf(spec),
    model: spec.name,
    messages: [
      { role: 'system', content: system },
      ...messages.map((message) =>
        message.role === 'user'
          ? { role: 'user', content: contentOf(userContent(message, images)) }
          : onWire(message, spec.providerName),
      ),
    ],

    stream: true,
    stream_options: { include_usage: true },
  };
}

export const outputCap = ({ providerName }: ModelSpec, tokens: number): Body =>
  providerName === 'openai' ? { max_completion_tokens: tokens } : { max_tokens: tokens };

/** The provider's options, but for those that would change what a call may cost or do. */
export const optionsOf = ({ provider }: ModelSpec): Body =>
  Object.fromEntries(
    Object.entries(provider.options ?? {}).filter(
      ([name]) => !/^(n|tools|max_(completion_)?tokens)$/.test(name),
    ),
  );

export type UserPiece = { text: string } | { media_type: string; data: string };

/** A user message's text, then each of its images in base64, or words in place of what cannot be shown. */
export function userContent(
  { text, images = [] }: Message & { role: 'user' },
  loaded: ModelRequest['images'],
): UserPiece[] {
  if (images.length > 0 && !loaded)
    return [{ text: `${text}\n[Your model cannot see images. Say so if the task needs this one.]` }];
  return [
    { text },
    ...images.map(({ blob, media_type }) => {
      const data = loaded?.get(blob)?.toString('base64');
      return data ? { media_type, data } : { text: '[An earlier image]' };
    }),
  ];
}

function contentOf(pieces: UserPiece[]): string | object[] {
  const [first] = pieces;
  if (pieces.length === 1 && first && 'text' in first) return first.text;
  return pieces.map((piece) =>
    'text' in piece
      ? { type: 'text', text: piece.text }
      : { type: 'image_url', image_url: { url: `data:${piece.media_type};base64,${piece.data}` } },
  );
}

/** Servers refuse a history that holds what their own model got wrong. */
export const sendableCall = ({ name, arguments: args }: ToolCall) => ({
  name: name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed',
  arguments: isJsonObject(args) ? args : '{}',
});

function onWire(message: Exclude<Message, { role: 'user' }>, provider: string): object {
  if (message.role === 'tool') return { role: 'tool', tool_call_id: message.call_id, content: message.text };
  const own = message.provider === provider;
  const extra = own ? message.extra : provider === 'deepseek' ? { reasoning_content: '' } : undefined;
  if (message.calls.length === 0)
    return { ...extra, role: 'assistant', content: message.text || '(no reply)' };
  const calls = message.calls.map((call) => ({
    ...(own ? call.extra : provider === 'gemini' && FOREIGN_SIGNATURE),
    id: call.id,
    type: 'function',
    function: sendableCall(call),
  }));
  return { ...extra, role: 'assistant', content: message.text || null, tool_calls: calls };
}

export function isJsonObject(text: string): boolean {
  try {
    return JSON.parse(text) !== null && text.trimStart().startsWith('{');
  } catch {
    return false;
  }
}

/** Some models refuse a field and name the remedy. Returns the body with it applied, if there is one. */
export function remedied(body: Body, refusal: string): Body | undefined {
  const { max_tokens, ...rest } = body;
  if (max_tokens && refusal.includes('max_completion_tokens'))
    return { ...rest, max_completion_tokens: max_tokens };
  if (!body.reasoning_effort && refusal.includes('reasoning_effort'))
    return { ...body, reasoning_effort: 'none' };
  return undefined;
}
