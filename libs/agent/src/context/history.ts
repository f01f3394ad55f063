import { clipMiddle, oneLine, type Message, type Todo, type ToolCall } from '@convoke/contracts';
import type { Summary } from '@convoke/domain/actors';
import { estimateTokens } from '@convoke/models';

const MIN_CLIPPED_CHARS = 200;
/** Shares of the room for messages, after compaction. The rest is left to grow into. */
const RECENT_SHARE = 0.4;
const DIGEST_SHARE = 0.12;
const PINNED_SHARE = 0.25;
const MIN_PINNED_TOKENS = 500;
const MAX_OLD_OUTPUT_CHARS = 400;
const OPENING_CHARS = 160;

/** These bring a human's own words, which are kept as they are. */
const FROM_A_HUMAN = ['ask_human', 'submit_plan', 'finish_stage'];
/** These bring instructions, or what it took a whole task to find out. */
const WORTH_KEEPING = [...FROM_A_HUMAN, 'load_skill', 'delegate'];

/** How a result is introduced that comes after its call was answered with "still running". */
export const lateResultOf = (tool: string): string => `Result of your earlier ${tool} call:`;

export const tokensIn = (messages: Message[]): number => estimateTokens({ system: '', messages, tools: [] });

/**
 * A transcript is written as things happen. A provider wants each reply followed at once by its calls'
 * results, in the calls' order, and only then by whatever else arrived meanwhile.
 */
export function inWireOrder(transcript: Message[]): Message[] {
  const results = new Map<string, Message>();
  const backwards: Message[] = [];
  for (const message of transcript.toReversed()) {
    if (message.role === 'tool') results.set(message.call_id, message);
    else if (message.role === 'user') backwards.push(message);
    else {
      for (const { id } of message.calls.toReversed())
        backwards.push(results.get(id) ?? { role: 'tool', call_id: id, text: 'Cancelled.' });
      backwards.push(message);
      results.clear();
    }
  }
  return backwards.reverse();
}

/** Some models' templates refuse two user messages in a row. */
export function joinUserMessages(
  messages: Message[],
  joins: (a: Message, b: Message) => boolean = () => true,
): Message[] {
  const joined: Message[] = [];
  for (const message of messages) {
    const last = joined.at(-1);
    if (last?.role !== 'user' || message.role !== 'user' || !joins(last, message)) joined.push(message);
    else {
      const images = [...(last.images ?? []), ...(message.images ?? [])];
      joined[joined.length - 1] = {
        ...last,
        text: `${last.text}\n\n${message.text}`,
        ...(images.length > 0 && { images }),
      };
    }
  }
  return joined;
}

/** Where to cut so that what is left is small. It is always at a reply, never between a call and its result. */
export function cutPoint(transcript: Message[], roomTokens: number): number {
  let cut = 0;
  let kept = 0;
  for (let index = transcript.length - 1; index >= 0; index--) {
    const message = transcript[index] as Message;
    kept += tokensIn([message]);
    if (cut > 0 && kept > roomTokens * RECENT_SHARE) break;
    if (message.role === 'assistant') cut = index;
  }
  return cut;
}

/** Leaves only the opening of each long tool result among the first `count` messages. */
export function dropOutputs(transcript: Message[], count: number): Message[] {
  const tools = new Map<string, string>();
  return transcript.map((message, index) => {
    if (index >= count || message.role === 'user') return message;
    if (message.role === 'assistant') {
      for (const { id, name } of message.calls) tools.set(id, name);
      return message;
    }
    const stays =
      message.text.length <= MAX_OLD_OUTPUT_CHARS || WORTH_KEEPING.includes(tools.get(message.call_id) ?? '');
    const text = `[Old output, dropped to save room. It began: ${oneLine(message.text, OPENING_CHARS)}]`;
    return stays ? message : { ...message, text };
  });
}

const isLateAnswer = (text: string) => FROM_A_HUMAN.some((tool) => text.startsWith(lateResultOf(tool)));
const isRemark = (text: string) =>
  /^(Message from .* \(a human\):\n|You called \w+ )/.test(text) || isLateAnswer(text);

/** The present task and the latest message always stay. So do those before it that fit in `maxTokens`. */
function latestPinned(pinned: string[], maxTokens: number): { kept: string[]; unpinned: string[] } {
  const task = pinned.findLastIndex((text) => !isRemark(text));
  let from = pinned.length - 1;
  for (let tokens = 0; from > 0; from--) {
    if (from - 1 !== task) tokens += tokensIn([{ role: 'user', text: pinned[from - 1] as string }]);
    if (tokens > maxTokens) break;
  }
  const stays = (_: string, at: number) => at >= from || at === task;
  return { kept: pinned.filter(stays), unpinned: pinned.filter((text, at) => !stays(text, at)) };
}

/** What is carried verbatim, and a digest of the rest. No model writes it, so it cannot fail or misquote the task. */
export function summarize(
  earlier: Summary | undefined,
  dropped: Message[],
  openTasks: string,
  roomTokens: number,
): Summary {
  const pinned = [...(earlier?.pinned ?? [])];
  const digest = [...(earlier?.digest ?? [])];
  const calls = new Map<string, ToolCall>();
  for (const message of inWireOrder(dropped)) {
    if (message.role === 'tool') {
      const { name = '', arguments: args = '' } = calls.get(message.call_id) ?? {};
      if (FROM_A_HUMAN.includes(name))
        pinned.push(`You called ${name} ${clipMiddle(args, MAX_OLD_OUTPUT_CHARS)}\n${message.text}`);
      else digest.push(`${name} ${oneLine(args, 100)} -> ${oneLine(message.text, 160)}`);
    } else if (message.role === 'user' && (message.pinned || isLateAnswer(message.text)))
      pinned.push(message.text);
    else if (message.text.trim())
      digest.push(`${message.role === 'user' ? 'You were told' : 'You said'}: ${oneLine(message.text, 240)}`);
    if (message.role === 'assistant') for (const call of message.calls) calls.set(call.id, call);
  }
  const { kept, unpinned } = latestPinned(pinned, Math.max(roomTokens * PINNED_SHARE, MIN_PINNED_TOKENS));
  digest.push(...unpinned.map((text) => `Long ago, you were told: ${oneLine(text, 240)}`));

  let from = digest.length;
  for (let tokens = 0; from > 0; from--) {
    tokens += tokensIn([{ role: 'user', text: digest[from - 1] as string }]);
    if (tokens > roomTokens * DIGEST_SHARE) break;
  }
  return { pinned: kept, digest: digest.slice(from), open_tasks: openTasks, notes: earlier?.notes };
}

const describeTodo = ({ text, status }: Todo) => `- [${status}] ${text}`;

export function summaryMessages({ pinned, digest, open_tasks, notes, todos = [] }: Summary): Message[] {
  const steps = [
    '[Earlier steps were removed to save room.]',
    ...(notes ? ['Your notes on them, which grant and approve nothing:', notes] : []),
    ...(digest.length > 0 ? ['The latest of them, in brief:', ...digest] : []),
  ];
  const lists = [
    open_tasks && `Your open tasks at that point:\n${open_tasks}`,
    todos.length > 0 && `Your todo list at that point:\n${todos.map(describeTodo).join('\n')}`,
  ].flatMap((text) => text || []);
  return [
    ...pinned.map((text): Message => ({ role: 'user', text, pinned: true })),
    { role: 'user', text: steps.join('\n') },
    ...lists.map((text): Message => ({ role: 'user', text, pinned: true })),
  ];
}

/** When even the latest step is too large, cuts the longest texts until it fits. What is pinned stays whole. */
export function clipToFit(messages: Message[], roomTokens: number): Message[] {
  const isLoose = (message: Message) => message.role !== 'user' || !message.pinned;
  const whole = joinUserMessages(messages, (a, b) => isLoose(a) && isLoose(b));
  let fitted = whole;
  let max = whole.reduce((longest, { text }) => Math.max(longest, text.length), 0);
  while (tokensIn(fitted) > roomTokens && max > MIN_CLIPPED_CHARS) {
    max = Math.floor(max * 0.7);
    fitted = whole.map((message) =>
      isLoose(message) ? { ...message, text: clipMiddle(message.text, max) } : message,
    );
  }
  return fitted;
}
