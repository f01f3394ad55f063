import type { AssistantMessage, ToolCall } from '@convoke/contracts';
import { z } from 'zod';
import { cacheShares, estimateUsage, withOwnIds, type ModelReply, type ModelRequest } from './request';
import type { Reader } from './protocol';
import { refusalIn, type Refusal } from './refusals';
import type { ModelSpec } from './spec';
import { isJsonObject } from './wire';

const text = z.string().nullish();
const tokens = z.number().nonnegative().nullish();

const callSchema = z.looseObject({
  index: z.number().nullish(),
  id: text,
  type: text,
  function: z.object({ name: text, arguments: z.unknown().optional() }).nullish(),
});
const chunkSchema = z.object({
  error: z.unknown().optional(),
  model: text,
  choices: z
    .array(
      z.object({
        finish_reason: text,
        delta: z
          .looseObject({
            role: text,
            content: text,
            refusal: text,
            tool_calls: z.array(callSchema).nullish(),
          })
          .nullish(),
      }),
    )
    .nullish(),
  usage: z
    .object({
      prompt_tokens: tokens,
      completion_tokens: tokens,
      total_tokens: tokens,
      prompt_cache_hit_tokens: tokens,
      prompt_tokens_details: z.object({ cached_tokens: tokens, cache_write_tokens: tokens }).nullish(),
    })
    .nullish(),
});

type Extra = Record<string, unknown>;
const FINISHES: Record<string, ModelReply['finish']> = { length: 'length', content_filter: 'filtered' };

/** Puts a streamed reply together. The SDK's own helper drops reasoning fragments, and calls that have no index. */
export class Assembly implements Reader {
  private text = '';
  private readonly extra: Extra = {};
  private readonly calls: (Required<ToolCall> & { index: number | undefined })[] = [];
  private finishReason: string | undefined;
  private usage: z.infer<typeof chunkSchema>['usage'];
  private model: string | undefined;

  constructor(
    private readonly spec: ModelSpec,
    private readonly request: ModelRequest,
  ) {}

  /** The text so far, without any thinking that opens it. */
  get spoken(): string {
    return this.text.replace(/^\s*<think>[\s\S]*?(<\/think>\s*|$)/, '');
  }

  get hasOutput(): boolean {
    const isFilled = (value: unknown) => (Array.isArray(value) ? value.length > 0 : Boolean(value));
    return [this.text, this.calls, ...Object.values(this.extra)].some(isFilled);
  }

  add(raw: unknown): Refusal | undefined {
    const { error, model, choices, usage } = chunkSchema.parse(raw);
    if (error) return refusalIn(error);
    const [choice] = choices ?? [];
    const { role, content, refusal, tool_calls: calls, ...extra } = choice?.delta ?? {};
    this.model = model ?? this.model;
    this.usage = usage ?? this.usage;
    this.finishReason = choice?.finish_reason || this.finishReason;
    this.text += (content ?? '') + (refusal ?? '');
    extend(this.extra, extra);
    for (const call of calls ?? []) this.addCall(call);
    return undefined;
  }

  reply(): ModelReply | undefined {
    const { spec, request } = this;
    if (!this.finishReason || this.finishReason === 'error') return undefined;
    const calls = withOwnIds(
      this.calls.map(({ id, name, arguments: args, extra }) => ({
        id,
        name,
        arguments: args,
        ...ifAny(extra),
      })),
      request,
    );

    const message: AssistantMessage = {
      role: 'assistant',
      text: this.spoken,
      calls,
      provider: spec.providerName,
      ...ifAny(this.extra),
    };
    return {
      ok: true,
      message,
      usage: this.reportedUsage() ?? estimateUsage(request, { ...message, text: this.text }),
      finish: FINISHES[this.finishReason] ?? 'stop',
      responseModel: this.model ?? spec.name,
    };
  }

  private addCall({ index: given, id, type, function: piece, ...extra }: z.infer<typeof callSchema>): void {
    const index = given ?? undefined;
    let call = this.calls.findLast((each) => index === undefined || each.index === index);
    const args = piece?.arguments ?? '';
    // Some servers give every call the same index or none, and some the same id or none.
    const isNew = id
      ? id !== call?.id || Boolean(piece?.name && opensObject(args) && isJsonObject(call.arguments))
      : Boolean(piece?.name && call?.name && (index === undefined || call.arguments.endsWith('}')));
    if (!call || isNew) this.calls.push((call = { index, id: id ?? '', name: '', arguments: '', extra: {} }));
    if (piece?.name && piece.name !== call.name) call.name += piece.name;
    call.arguments += typeof args === 'string' ? args : JSON.stringify(args);
    extend(call.extra, extra);
  }

  private reportedUsage() {
    const { usage } = this;
    if (!usage?.prompt_tokens) return undefined;
    const input = usage.prompt_tokens;
    return {
      input_tokens: input,
      ...cacheShares(
        input,
        usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens,
        usage.prompt_tokens_details?.cache_write_tokens,
      ),
      // Gemini counts thinking only in the total.
      output_tokens: Math.max(usage.completion_tokens ?? 0, (usage.total_tokens ?? 0) - input),
    };
  }
}

const opensObject = (args: unknown) => typeof args !== 'string' || args.startsWith('{');

const ifAny = (extra: Extra) => (Object.keys(extra).length > 0 ? { extra } : {});

/** Text and lists arrive in pieces; anything else arrives whole. */
function extend(whole: Extra, piece: Extra): void {
  for (const [key, value] of Object.entries(piece)) {
    const sofar = whole[key];
    if (typeof value === 'string' && typeof sofar === 'string') whole[key] = sofar + value;
    else if (Array.isArray(value) && Array.isArray(sofar)) sofar.push(...(value as unknown[]));
    else if (value !== null) whole[key] = value;
  }
}
