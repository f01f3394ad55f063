import { listKind, type Bus, type Change } from '@convoke/bus';
import { TOP_ACTOR, type Message, type Run } from '@convoke/contracts';
import { clipMiddle, repositories, transcripts, type Conclusion } from '@convoke/state';

const MAX_EXCHANGES = 40;
const MAX_SIDE_CHARS = 8000;
const MAX_HISTORY_CHARS = 40_000;

/** One run, as later runs of its conversation see it. */
export interface Exchange {
  /** The request, and what the human added while it ran. */
  asked: string;
  answered: string;
}

export const exchanges = listKind<Exchange>('history');

export async function exchangeOf(
  bus: Bus,
  run: Run,
  { status, answer, reason }: Conclusion,
): Promise<Exchange> {
  const transcript = await bus.read.items(transcripts(run.id, TOP_ACTOR));
  const said = transcript.flatMap((message) =>
    message.role === 'user' && message.pinned ? [message.text] : [],
  );
  return {
    asked: clipMiddle(said.join('\n\n') || run.task, MAX_SIDE_CHARS),
    answered: clipMiddle(answer ?? `(That run ended as ${status}: ${reason})`, MAX_SIDE_CHARS),
  };
}

export function keepExchange(change: Change, run: Run, exchange: Exchange): void {
  change.append(exchanges(run.conversation_key), exchange);
  change.trim(exchanges(run.conversation_key), -MAX_EXCHANGES);
}

/** What came before a run's request: the earlier exchanges, and how its repository stands to them. */
export async function historyOf(bus: Bus, run: Run): Promise<Message[]> {
  const { notes = [] } = (await bus.read.get(repositories(run.id))) ?? {};
  const told = `The human was told this about the repository:\n${notes.join('\n')}`;
  return [
    ...(await exchangesBefore(bus, run)),
    ...(notes.length > 0 ? [{ role: 'user' as const, text: told }] : []),
  ];
}

async function exchangesBefore(bus: Bus, run: Run): Promise<Message[]> {
  const all = run.previous ? await bus.read.items(exchanges(run.conversation_key)) : [];
  let room = MAX_HISTORY_CHARS;
  const tooOld = all.findLastIndex(({ asked, answered }) => (room -= asked.length + answered.length) < 0);
  return all.slice(tooOld + 1).flatMap(({ asked, answered }): Message[] => [
    { role: 'user', text: asked },
    { role: 'assistant', text: answered, calls: [] },
  ]);
}
