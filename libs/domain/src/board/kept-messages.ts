import { recordKind } from '@convoke/bus';
import { z } from 'zod';
import type { Actor } from '../actors/actors';
import { chainLink } from './assignees';
import type { Board } from './board';
import type { Task } from './tasks';

export const MAX_KEPT_MESSAGES = 20;

/** Messages for an agent that is not at work. */
const keptMessages = recordKind('kept-messages', { owner: 'team-leader', schema: () => z.array(z.string()) });

/** Returns false if the agent has too many already. */
export async function keepMessage(
  { change, run }: Board,
  from: Actor,
  agent: string,
  text: string,
): Promise<boolean> {
  const ref = keptMessages(run.id, chainLink(from.team, agent));
  const kept = (await change.get(ref)) ?? [];
  if (kept.length < MAX_KEPT_MESSAGES)
    change.put(ref, [...kept, `Earlier message from teammate ${from.agent}:\n${text}`]);
  return kept.length < MAX_KEPT_MESSAGES;
}

export async function takeKeptMessages({ change, run }: Board, task: Task): Promise<string[]> {
  const ref = keptMessages(run.id, chainLink(task.team, task.assigned_to as string));
  const kept = await change.get(ref);
  if (kept) change.delete(ref);
  return kept ?? [];
}
