import { clip, clipMiddle, type Message } from '@convoke/contracts';
import { writeBriefing } from '../../context/briefing';
import { systemPrompt } from '../../context/prompt';
import type { Turn } from '../../loop/turn';

const MAX_ARGUMENTS_CHARS = 600;
const MAX_RESULT_CHARS = 1500;
/** Of the model's context, in characters for each token: about a quarter. */
const HISTORY_CHARS_PER_TOKEN = 1;

const TOOLS_NOTE =
  'Use your own tools for files and commands, wherever the above names one of Convoke\'s. The MCP server "convoke" has the rest. Your last message is your reply.';
const GOING_ON =
  'You began this work in a process that has ended. The record above is all that is known of it. Your files are as they were last saved, and your background processes, /tmp and home are gone. Do not repeat what was done. Look at the files, and go on.';

function describe(message: Message): string {
  if (message.role === 'user') return message.text;
  if (message.role === 'tool') return `Result: ${clipMiddle(message.text, MAX_RESULT_CHARS)}`;
  const calls = message.calls.map(
    (call) => `You called ${call.name} ${clip(call.arguments, MAX_ARGUMENTS_CHARS)}`,
  );
  return [
    ...(message.text ? [`You said: ${clipMiddle(message.text, MAX_RESULT_CHARS)}`] : []),
    ...calls,
  ].join('\n');
}

/** Keeps the task, what humans said, and as much of the latest as there is room for. */
export function describeHistory(messages: Message[], roomChars: number): string {
  const kept: string[] = [];
  let left = roomChars;
  for (const [index, message] of [...messages.entries()].reverse()) {
    const text = describe(message);
    left -= text.length;
    const isKept =
      left > 0 || index === 0 || kept.length === 0 || (message.role === 'user' && message.pinned);
    if (isKept || kept.at(-1) !== '[…]') kept.push(isKept ? text : '[…]');
  }
  return kept.reverse().join('\n\n');
}

/** All that a new process is told: its place, its task, and what it did before. Undefined if the work stops first. */
export async function firstPrompt(
  turn: Turn,
  transcript: Message[],
  window: number,
): Promise<string | undefined> {
  const briefing = await writeBriefing(turn, window);
  if (!briefing) return undefined;
  return [
    systemPrompt(turn, briefing, new Set(turn.tools.keys())),
    TOOLS_NOTE,
    describeHistory(transcript, window * HISTORY_CHARS_PER_TOKEN),
    ...(turn.actor.steps > 0 ? [GOING_ON] : []),
  ].join('\n\n');
}
