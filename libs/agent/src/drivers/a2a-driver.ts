import type { Message } from '@convoke/contracts';
import type { Driver, Next, Step } from '../loop/step';
import { AWAIT_REMOTE, SEND_REMOTE } from '../tools/remote';
import { LIVE } from './live';
import { takeRelayedFailure, takeRelayedReply } from './relayed-reply';

const MODEL = 'a2a';

/** How a remote agent's work stands. It is the first line of each result of those two tools. */
export interface RemoteState {
  state: 'working' | 'asks' | 'done';
  task_id?: string;
  context_id?: string;
}

type Move = { call: string; args: object } | { say: string } | { failure: string };

/** What a remote member does next. No model decides that: it passes on what it is told, and reports what comes back. */
function nextMove(transcript: Message[]): Move {
  const tools = new Map<string, string>();
  let unsent: string[] = [];
  let remote: RemoteState | undefined;
  let said = '';
  for (const message of transcript) {
    if (message.role === 'user') unsent.push(message.text);
    else if (message.role === 'assistant') {
      for (const { id, name } of message.calls) tools.set(id, name);
      if (message.calls[0]?.name === SEND_REMOTE.name) unsent = [];
    } else if (tools.get(message.call_id) === 'ask_human') unsent.push(message.text);
    else {
      const [head = '', ...rest] = message.text.split('\n');
      if (!head.startsWith('{')) return { failure: message.text };
      remote = JSON.parse(head) as RemoteState;
      said = rest.join('\n');
    }
  }
  const { state, task_id, context_id } = remote ?? {};
  if (state === 'working') return { call: AWAIT_REMOTE.name, args: { task_id } };
  if (unsent.length > 0) {
    const args = { text: unsent.join('\n\n'), context_id, task_id: state === 'asks' ? task_id : undefined };
    return { call: SEND_REMOTE.name, args };
  }
  return state === 'asks'
    ? { call: 'ask_human', args: { question: said || 'It needs more input.' } }
    : { say: said };
}

/** A remote agent's member, which passes the same gate, checks and recovery as any worker. */
export const a2aDriver: Driver = { ...LIVE, reply };

async function reply(step: Step): Promise<Next> {
  const { turn, change, actor } = step;
  const move = nextMove(await turn.transcript(change, 0));
  if ('failure' in move) return takeRelayedFailure(step, MODEL, move.failure);
  const text = 'say' in move ? move.say : '';
  const calls =
    'call' in move
      ? [{ id: `relay${actor.steps}`, name: move.call, arguments: JSON.stringify(move.args) }]
      : [];
  return takeRelayedReply(step, MODEL, { role: 'assistant', text, calls });
}
