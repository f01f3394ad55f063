import type { ModelReply } from '../request';
import { playScript } from '../scripted';
import type { ModelSpec } from '../spec';
import { BLANK_REQUEST } from './blank';
import { objectsIn, textIn } from './json';
import type { WireRequest } from './read-request';

export interface ScriptPlace {
  /** For the scripted model: who asks, and for which of its replies. */
  agent: string;
  step: number;
  /** Its first line chooses among an agent's scripts. Unset, it is the last thing that the request has a user say. */
  task?: string;
}

/** What the `mock` provider says to an outside agent. A call without tools is no step, and gets no line of the script. */
export function scriptedReply(
  spec: ModelSpec,
  request: WireRequest,
  { agent, step, task = lastUserText(request) }: ScriptPlace,
  maxOutputTokens: number,
): ModelReply {
  const provider = request.hasTools ? spec.provider : { ...spec.provider, script: {} };
  const reply = playScript(
    { ...spec, provider },
    { ...BLANK_REQUEST, messages: [{ role: 'user', text: task }], agent, step, maxOutputTokens },
  );
  const calls = reply.message.calls.map((call) => ({ ...call, ...namespaceOf(call.name, request) }));
  return {
    ...reply,
    message: { ...reply.message, calls },
    usage: { ...reply.usage, input_tokens: request.inputTokens },
  };
}

/** Codex offers an MCP server's tools in a namespace, and finds one only if its call names that too. */
function namespaceOf(tool: string, { body }: WireRequest): { namespace?: string } {
  const tools = objectsIn(body.tools);
  const holdsIt = (list: unknown) => objectsIn(list).some(({ name }) => name === tool);
  const group = holdsIt(tools) ? undefined : tools.find((each) => holdsIt(each.tools));
  return group ? { namespace: textIn(group.name) } : {};
}

function lastUserText({ body: { messages, input } }: WireRequest): string {
  const texts = objectsIn(messages ?? input)
    .filter(({ role }) => role === 'user')
    .map(({ content }) => textIn(objectsIn(content).at(-1)?.text ?? content));
  return texts.findLast(Boolean) ?? textIn(input);
}
