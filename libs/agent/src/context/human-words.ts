import type { Bus } from '@convoke/bus';
import { clipMiddle, MANAGER_TEAM } from '@convoke/contracts';
import { humanWords } from '@convoke/domain/actors';
import { runsIn } from '@convoke/domain/runs';
import type { Identity } from '../tools/tool';
import type { Step } from '../loop/step';

export const MAX_REQUEST_CHARS = 8000;
const MAX_MESSAGES = 10;
const MAX_MESSAGE_CHARS = 2000;
const EARLIER_EXCHANGES = 2;

/** Keeps what a human tells the top agent, for those who begin later. What is said to one worker is for it alone. */
export function keepHumanWords({ change, actor }: Step, text: string): void {
  if (actor.task) return;
  change.append(humanWords(change.space), clipMiddle(text, MAX_MESSAGE_CHARS));
  change.trim(humanWords(change.space), -MAX_MESSAGES);
}

const quoted = (text: string, max: number) => clipMiddle(text.trim(), max).replace(/^/gm, '> ');

/**
 * The request behind an actor's task, in about twice `maxChars` with all that goes with it. The top agent has all
 * this in its history. A team under the Manager has other readers, providers and memory than the conversation that
 * the human had, so it learns only what the Manager wrote in its task.
 */
export async function describeRequest(bus: Bus, { run, actor }: Identity, maxChars: number): Promise<string> {
  if (!actor.task || actor.team !== run.team) return '';
  // A conversation with the Manager ranges over jobs that have nothing to do with each other.
  const followsUp = run.previous && run.team !== MANAGER_TEAM;
  const [said, earlier] = await Promise.all([
    bus.read.items(humanWords(run.id)),
    followsUp ? runsIn(bus, run.conversation_key, EARLIER_EXCHANGES, run.previous ?? undefined) : [],
  ]);
  const sideChars = Math.floor(maxChars / (4 * EARLIER_EXCHANGES));
  return [
    ...earlier
      .reverse()
      .flatMap(({ task, answer, status }) => [
        `Earlier in this conversation, the human asked:\n${quoted(task, sideChars)}`,
        answer ? `The answer was:\n${quoted(answer, sideChars)}` : `That run ended as ${status}.`,
      ]),
    `The human's request, for background. Your own part of it is your task, and no more:\n${quoted(run.task, maxChars)}`,
    ...(said.length > 0 ? [`Since then:\n${quoted(said.join('\n'), maxChars / 2)}`] : []),
  ].join('\n');
}
