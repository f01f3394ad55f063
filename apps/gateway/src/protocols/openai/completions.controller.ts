import { hasEnded, isTrouble, Problem, type RunView } from '@convoke/contracts';
import { Body, Controller, Get, HttpCode, Param, Post, Req, Res } from '@nestjs/common';
import type { Response } from 'express';
import { Access, type GrantedRequest } from '../../api/access/access';
import { EventStream } from '../../api/http/event-stream';
import { isLongStalled, MAX_WAIT_MS, questionOf, type Offer, type Program } from '../program';
import { Programs } from '../programs';
import { describeWait, outcomeOf } from '../wording';
import { completionRequestSchema, saidIn, type CompletionRequest } from './request';
import { Threads, type Chat } from './threads';

const modelOf = ({ name, description }: Offer) => ({
  id: name,
  object: 'model',
  created: 0,
  owned_by: 'convoke',
  description,
});

const usageOf = ({ usage }: RunView) => ({
  prompt_tokens: usage.input_tokens,
  completion_tokens: usage.output_tokens,
  total_tokens: usage.input_tokens + usage.output_tokens,
  prompt_tokens_details: { cached_tokens: usage.cached_tokens },
});

const standingIn = ({ id, status, conversation, scripted }: RunView) => ({
  run_id: id,
  status,
  conversation,
  scripted,
});

/** Why a run gives no reply, as OpenAI's clients read an error. */
function failureOf(view: RunView) {
  if (view.waiting_on.some(isTrouble)) {
    const message = `${outcomeOf(view)} Get its answer from /v1/runs/${view.id}.`;
    return { status: 503, error: { message, type: 'run_error', code: 'run_waiting' } };
  }
  const ended = hasEnded(view.status);
  const message = ended
    ? outcomeOf(view)
    : `${view.id} has not ended within ${MAX_WAIT_MS / 60_000} minutes, and goes on. Get its answer from /v1/runs/${view.id}.`;
  return { status: ended ? 502 : 504, error: { message, type: 'run_error', code: `run_${view.status}` } };
}

/** OpenAI's Chat Completions, with a team as the model. */
@Controller('v1')
export class CompletionsController {
  constructor(
    private readonly programs: Programs,
    private readonly threads: Threads,
  ) {}

  @Get('models')
  @Access('viewer')
  async models(@Req() http: GrantedRequest, @Res({ passthrough: true }) response: Response) {
    return { object: 'list', data: (await this.programs.behind(http, response).teams()).map(modelOf) };
  }

  @Get('models/:team')
  @Access('viewer')
  async model(
    @Param('team') team: string,
    @Req() http: GrantedRequest,
    @Res({ passthrough: true }) response: Response,
  ) {
    return modelOf(await this.programs.behind(http, response).team(team));
  }

  @Post('chat/completions')
  @Access('operator', { ownWatch: true })
  @HttpCode(200)
  async complete(
    @Body({ schema: completionRequestSchema }) request: CompletionRequest,
    @Req() http: GrantedRequest,
    @Res() response: Response,
  ) {
    const program = this.programs.behind(http, response);
    const chat = { team: request.model, said: saidIn(request) };
    const run = await this.threads.submit(program, chat, {
      idempotencyKey: http.get('idempotency-key'),
      // OpenAI's clients send no key, and repeat a request that times out.
      retry: Number(http.get('x-stainless-retry-count')) > 0,
    });
    response.set('X-Request-Id', run);
    const head = { id: `chatcmpl-${run}`, created: Math.floor(Date.now() / 1000), model: request.model };
    if (request.stream) return this.stream(program, chat, run, head, request, response);

    const { view, content } = await this.replyOf(program, chat, run);
    if (content === null) {
      const { status, error } = failureOf(view);
      return void response
        .status(status)
        .set('X-Should-Retry', 'false')
        .json({ error, convoke: standingIn(view) });
    }
    const message = { role: 'assistant', content, refusal: null };
    response.json({
      ...head,
      object: 'chat.completion',
      choices: [{ index: 0, message, logprobs: null, finish_reason: 'stop' }],
      usage: usageOf(view),
      convoke: standingIn(view),
    });
  }

  /** Progress streams as reasoning. Content cannot be taken back, so it waits until the runtime has accepted the answer. */
  private async stream(
    program: Program,
    chat: Chat,
    run: string,
    head: object,
    request: CompletionRequest,
    response: Response,
  ) {
    const stream = new EventStream(response);
    const chunk = (fields: object) => ({ data: { ...head, object: 'chat.completion.chunk', ...fields } });
    const delta = (fields: object) => chunk({ choices: [{ index: 0, delta: fields, finish_reason: null }] });
    stream.push(delta({ role: 'assistant', content: '' }));
    try {
      const { view, content } = await this.replyOf(program, chat, run, (line) =>
        stream.push(delta({ reasoning_content: `${line}\n` })),
      );
      if (content === null) await stream.send({ data: { error: failureOf(view).error } });
      else
        await stream.send(
          delta({ content }),
          chunk({ choices: [{ index: 0, delta: {}, finish_reason: 'stop' }], convoke: standingIn(view) }),
          ...(request.stream_options?.include_usage ? [chunk({ choices: [], usage: usageOf(view) })] : []),
        );
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      await stream.send({ data: { error: { message: error.message, type: error.kind } } });
    }
    await stream.send({ data: '[DONE]' });
    stream.end();
  }

  /** Waits, through any approvals, for the answer or for a question. */
  private async replyOf(program: Program, chat: Chat, run: string, tell?: (line: string) => void) {
    const told = new Set<string>();
    for await (const sighting of program.follow(run)) {
      for (const line of sighting.progress) tell?.(line);
      if (questionOf(sighting) || (!tell && isLongStalled(sighting))) break;
      // The progress tells of trouble.
      for (const wait of sighting.waiting_on.filter((each) => !isTrouble(each))) {
        const key = wait.id ?? wait.description;
        if (wait.kind !== 'question' && !told.has(key)) tell?.(describeWait(run, wait));
        told.add(key);
      }
    }
    const view = await program.view(run);
    const content = view.answer === null ? (questionOf(view)?.description ?? null) : outcomeOf(view);
    if (content !== null) await this.threads.remember(program, chat, content, view);
    return { view, content };
  }
}
