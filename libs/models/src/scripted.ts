import type { AssistantMessage, Provider } from '@convoke/contracts';
import { estimateUsage, ownCallId, type ModelReply, type ModelRequest } from './request';
import type { ModelSpec } from './spec';

type ScriptStep = NonNullable<Provider['script']>[string][number];

const LABEL = '[scripted]';
const MAX_QUOTED_CHARS = 300;

/** The `mock` provider. It proves the runtime, never an answer. */
export function playScript(spec: ModelSpec, request: ModelRequest): ModelReply {
  const { say = '', calls } = scriptOf(spec.provider, request)?.[request.step] ?? improvise(request);
  const message: AssistantMessage = {
    role: 'assistant',
    text: say,
    calls: calls.map((call, index) => ({
      id: ownCallId(request.step, index),
      name: call.tool,
      arguments: JSON.stringify(call.arguments),
    })),
    provider: spec.providerName,
  };
  const usage = estimateUsage(request, message);
  return {
    ok: true,
    message,
    usage: { ...usage, output_tokens: Math.min(usage.output_tokens, request.maxOutputTokens) },
    finish: 'stop',
    responseModel: spec.name,
  };
}

/** An agent's task is the last thing that it is told before its first reply. */
function taskOf({ messages }: ModelRequest): string {
  const pinned = messages.findLast(
    (message) => message.role === 'user' && message.pinned && !message.text.startsWith('Message from'),
  );
  return (pinned ?? messages[0])?.text ?? '';
}

/** `coder: login page` scripts the tasks of `coder` whose first line has those words, and `coder` its others. */
function scriptOf({ script = {} }: Provider, request: ModelRequest): ScriptStep[] | undefined {
  const heading = taskOf(request).split('\n')[0]?.toLowerCase() ?? '';
  const prefix = `${request.agent}:`;
  const entries = Object.entries(script);
  const specific = entries.find(
    ([key]) => key.startsWith(prefix) && heading.includes(key.slice(prefix.length).trim().toLowerCase()),
  );
  return (specific ?? entries.find(([key]) => key === request.agent))?.[1];
}

const brief = (text: string) =>
  [...text.slice(0, 2 * MAX_QUOTED_CHARS).replace(/\s+/g, ' ')].slice(0, MAX_QUOTED_CHARS).join('');

/** With no script: passes whatever gates there are, delegates to each member once, and sums up. */
function improvise(request: ModelRequest): ScriptStep {
  const { agent, members, messages, tools } = request;
  const has = (tool: string) => tools.some(({ name }) => name === tool);
  const call = (tool: string, args: Record<string, unknown>) => ({ calls: [{ tool, arguments: args }] });
  const say = (text: string) => ({ say: text, calls: [] });
  const task = taskOf(request);
  const own = messages.slice(messages.findLastIndex(({ text }) => text === task) + 1);
  const made = own.flatMap((message) =>
    message.role === 'assistant' ? message.calls.map(({ name }) => name) : [],
  );
  const news = own.slice(own.findLastIndex(({ role }) => role === 'assistant') + 1).map(({ text }) => text);
  const heard = (words: string) => news.some((text) => text.includes(words));
  const notes = heard('asks for changes')
    ? ` Revised for: ${brief(news.join('\n').split('All notes so far:')[1] ?? '').trim()}`
    : '';
  const last = made.at(-1);

  if (request.system.includes('ACCEPT or REJECT')) return say(`ACCEPT ${LABEL} No model read the work.`);
  if (heard('You cannot finish yet')) return call('wait_for_teammates', {});
  if (has('submit_plan') && (!last || heard('Call submit_plan') || (notes && last === 'submit_plan'))) {
    return call('submit_plan', {
      plan: `${LABEL} Give the task to ${members.join(', ') || agent}, then sum up.${notes}`,
    });
  }
  if (members.length > 0 && (!last || heard('approved the plan'))) {
    return {
      calls: members.map((member) => ({
        tool: 'delegate',
        arguments: { agent: member, task: brief(task.split('\n\n')[0] ?? task) },
      })),
    };
  }
  if (
    has('finish_stage') &&
    (last === 'delegate' || heard('Call finish_stage') || (notes && last === 'finish_stage'))
  ) {
    return call('finish_stage', { summary: `${LABEL} The stage's tasks have ended.${notes}` });
  }
  const results = own.flatMap(({ role, text }) => (role === 'tool' ? [`- ${brief(text)}`] : []));
  if (results.length === 0)
    return say(`${LABEL} ${agent} was asked: ${brief(task.split('\n')[0] ?? task)}${notes}`);
  return say([`${LABEL} ${agent} sums up.${notes}`, ...results].join('\n'));
}
