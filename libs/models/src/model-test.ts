import { setTimeout as sleep } from 'node:timers/promises';
import { Problem } from '@convoke/contracts';
import type { CallOptions } from './call';
import { clipped, type Refusal } from './refusals';
import type { ModelReply } from './request';
import type { ModelSpec, SecretSource } from './spec';
import { calledTheTool, TRIAL_REQUESTS, trialCall, type TrialFailure } from './trial';

const MAX_FAILURES = 3;
const RETRY_MS = 500;
const MAX_WAIT_MS = 10_000;
const PLAIN_REQUEST = { text: 'Reply with the word OK.', maxTokens: 2000, withoutTools: true };
const NAMES_TOOLS = /\btools?\b|tool.(call|choice|use)|function.call/i;
const NEEDS_TOOLS = 'Agents work through tools, so choose a model that has them.';

type Field = 'model' | 'api_key' | 'base_url' | 'headers';
const at = (field: Field | undefined, message: string) => new Problem('invalid', message, { field });

/**
 * Refuses a model that no agent could work with. The problem names the field to mend, in words for someone who has
 * only a form. A good model may answer in words once, and a good server may be busy, so each has three chances.
 */
export async function requireWorkingModel(spec: ModelSpec, options: CallOptions): Promise<void> {
  if (spec.scripted) return;
  requireVariables(spec, options.secrets);
  const replies: ModelReply[] = [];
  let failures = 0;
  for (let request; (request = TRIAL_REQUESTS[replies.length]);) {
    const outcome = await trialCall(spec, request, options);
    if (!outcome) throw at('base_url', 'The server did not answer in time. Check the address, or try again.');
    if ('ok' in outcome) {
      if (calledTheTool(outcome)) return;
      replies.push(outcome);
      continue;
    }
    const waitMs = outcome.retryAfterMs ?? RETRY_MS;
    const mayPass = outcome.kind === 'transient' && outcome.fault?.how !== 'unreachable';
    if (!mayPass || waitMs > MAX_WAIT_MS || ++failures === MAX_FAILURES)
      throw await problemOf(outcome, spec, options);
    await sleep(waitMs);
  }
  throw withoutCall(replies, spec);
}

function withoutCall(replies: ModelReply[], { name }: ModelSpec): Problem {
  if (replies.every(({ finish }) => finish === 'length'))
    return at('model', `${name} reached its output limit before it could call a tool. Raise that limit.`);
  return at(
    'model',
    `${name} cannot call tools here: asked ${replies.length} times to call one, it never did. ${NEEDS_TOOLS}`,
  );
}

function requireVariables({ provider }: ModelSpec, secrets: SecretSource): void {
  const { base_url, api_key, headers = {} } = provider;
  const values: [Field, string | undefined][] = [
    ['base_url', base_url],
    ['api_key', api_key],
    ...Object.values(headers).map((value): [Field, string] => ['headers', value]),
  ];
  for (const [field, value] of values) {
    try {
      if (value) secrets.resolve(value, undefined, field === 'base_url' ? 'host' : field);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      const cause = value?.startsWith('env:')
        ? `Convoke's services have no ${value.slice(4).trim()}`
        : 'the stored one cannot be read';
      throw at(field, `Type ${field === 'api_key' ? 'a key' : 'the value'} here: ${cause}.`);
    }
  }
}

async function problemOf(failure: TrialFailure, spec: ModelSpec, options: CallOptions): Promise<Problem> {
  const { fault } = failure;
  const { secrets } = options;
  switch (fault?.how) {
    case 'refused':
      return refusalProblem(failure, fault.refusal, spec, options);
    case 'unreachable':
      return at(
        'base_url',
        `Convoke cannot reach this address: ${secrets.redact(fault.cause)}. Check it, and that the server is running.`,
      );
    case 'silent':
      return at('base_url', 'The server took the request, and then said nothing. Check that it works.');
    case 'closed':
    case 'oversized':
      return at('base_url', "What this address sent is no model's reply. Check it: most end in /v1.");
    default:
      return at(undefined, failure.reason);
  }
}

async function refusalProblem(
  { kind, trouble }: TrialFailure,
  { status, code, message }: Refusal,
  spec: ModelSpec,
  options: CallOptions,
): Promise<Problem> {
  const { api_key } = spec.provider;
  // The redactor leaves a short key alone, and servers quote the key that they refuse.
  const masked = api_key ? message.replaceAll(options.secrets.resolve(api_key), '[key]') : message;
  const isPage = /^\s*</.test(masked);
  const words = isPage ? '' : clipped(options.secrets.redact(masked)).replace(/[.\s]+$/, '');
  const said = `It answered ${status ?? 'with an error'}${words && `: ${words}`}.`;

  if (trouble === 'credit') return at('api_key', `This key's account has no credit left. ${said}`);
  if (trouble === 'key')
    return at('api_key', api_key ? `The server refuses this key. ${said}` : 'This server needs a key.');
  if (trouble === 'rate_limit')
    return at(undefined, `The server limits requests just now, so try again later. ${said}`);
  if (kind === 'overflow') return at('model', `${spec.name} has too small a context. ${said}`);
  if (status !== undefined && status < 400)
    return at('base_url', 'This address leads on to another. Give that one.');

  // Servers word this in too many ways for a list, and a mere outage can end between two calls.
  const mayBeTools = kind === 'permanent' || NAMES_TOOLS.test(words);
  const plain = mayBeTools ? await trialCall(spec, PLAIN_REQUEST, options) : undefined;
  if (plain && 'ok' in plain)
    return at(
      'model',
      `${spec.name} cannot call tools here: the server refuses them. ${said} ${NEEDS_TOOLS}`,
    );
  if (kind === 'transient') return at('base_url', `The server has trouble, so try again later. ${said}`);
  if (NAMES_TOOLS.test(words) && /support|enable|require/i.test(words))
    return at('model', `${spec.name} cannot call tools here. ${said} ${NEEDS_TOOLS}`);
  if (/model/i.test(`${code} ${words}`) || words.includes(spec.name))
    return at('model', `The server does not serve "${spec.name}". Check the name. ${said}`);
  if (isPage || [404, 405, 501].includes(status ?? 0) || words.includes('in place of a stream'))
    return at('base_url', `No model answers at this address. Check it: most end in /v1. ${said}`);
  return at(undefined, `The server refuses the request. ${said}`);
}
