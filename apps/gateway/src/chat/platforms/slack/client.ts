import {
  LogLevel,
  WebAPIHTTPError,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  type Logger,
} from '@slack/web-api';
import { REQUEST_TIMEOUT_MS, SendFailure } from '../../core/platform/platform';

const NOT_NOW = /^(ratelimited|rate_limited|service_unavailable)$/;
/** Slack may have done part of the work. The client also puts a body that is no JSON where the error's name goes. */
const UNCERTAIN = /^(internal_error|fatal_error|request_timeout)$|\W|^$/;

const nothing = () => {};
export const SILENT: Logger = {
  debug: nothing,
  info: nothing,
  warn: nothing,
  error: nothing,
  setLevel: nothing,
  setName: nothing,
  getLevel: () => LogLevel.ERROR,
};

export const clientOptions = (slackApiUrl: string) => ({
  slackApiUrl,
  retryConfig: { retries: 0 },
  rejectRateLimitedCalls: true,
  timeout: REQUEST_TIMEOUT_MS,
});

export function failureOf(error: unknown): SendFailure {
  if (error instanceof WebAPIRateLimitedError)
    return new SendFailure('later', error.message, error.retryAfter * 1000);
  if (error instanceof WebAPIHTTPError) return SendFailure.ofStatus(error.statusCode, error.message);
  if (!(error instanceof WebAPIPlatformError)) return SendFailure.of(error);
  const { error: name = '' } = error.data;
  const outcome = NOT_NOW.test(name) ? 'later' : UNCERTAIN.test(name) ? 'unknown' : 'refused';
  return new SendFailure(outcome, `Slack answered ${name.slice(0, 200)}`);
}

export function failed(error: unknown): never {
  throw failureOf(error);
}

/** For a step that shows nothing in the chat, and so can always be tried again. */
export function failedUnseen(error: unknown): never {
  const failure = failureOf(error);
  throw failure.outcome === 'unknown' ? new SendFailure('later', failure.message) : failure;
}
