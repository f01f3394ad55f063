import { STATUS_CODES } from 'node:http';
import { isOutage } from '@convoke/bus';
import { messageOf, Problem, PROBLEM_STATUS, type ProblemDetails } from '@convoke/contracts';
import { Log, Secrets } from '@convoke/platform';
import { Catch, HttpException, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import type { Response } from 'express';
import { MAX_JSON_BYTES } from './bodies';
import { OPENAI_ROUTES, openAiError } from './openai-error';

const RETRY_AFTER_S = 5;

/** Makes every failure an RFC 9457 reply. */
@Catch()
export class ProblemFilter implements ExceptionFilter {
  constructor(
    private readonly log: Log,
    private readonly secrets: Secrets,
  ) {}

  catch(error: unknown, host: ArgumentsHost): void {
    const response = host.switchToHttp().getResponse<Response>();
    if (response.headersSent) return void response.destroy();
    // A failed health check has a report of its own.
    if (error instanceof HttpException && error.getStatus() === 503)
      return void response.status(503).json(error.getResponse());
    const [status, detail] = this.explain(error, response.req.method !== 'GET');
    const problem: ProblemDetails = {
      type: 'about:blank',
      title: STATUS_CODES[status] ?? 'Error',
      status,
      detail: this.secrets.redact(detail),
    };
    if (error instanceof Problem && error.errors.length > 0)
      problem.errors = error.errors.map((each) => ({ ...each, detail: this.secrets.redact(each.detail) }));
    if (status === 429) response.set('Retry-After', String(RETRY_AFTER_S));
    if (status === 401) response.set('WWW-Authenticate', 'Bearer');
    const forOpenAi = OPENAI_ROUTES.test(response.req.path) && {
      error: openAiError(status, problem.detail),
    };
    response
      .status(status)
      .type('application/problem+json')
      .json({ ...problem, ...forOpenAi });
  }

  private explain(error: unknown, isWrite: boolean): [status: number, detail: string] {
    if (error instanceof Problem) return [PROBLEM_STATUS[error.kind], error.message];
    if (isOutage(error)) {
      const cause = messageOf(error).replace(/^Reached the max retries.*/, 'it cannot be reached');
      // Redis may have taken a commit whose reply never came.
      const doubt = isWrite ? ' This may or may not have happened.' : '';
      return [503, `Redis is not available: ${cause}.${doubt} Try again when it is back.`];
    }
    const status = error instanceof HttpException ? error.getStatus() : (error as { status?: number }).status;
    if (status === 413)
      return [
        413,
        `A JSON body may have ${MAX_JSON_BYTES / 2 ** 20} MB. Send large attachments as multipart/form-data.`,
      ];
    if (status && status < 500) return [status, messageOf(error)];
    this.log.error({ err: error }, 'A request failed');
    return [500, "Convoke failed. The gateway's log has the cause."];
  }
}
