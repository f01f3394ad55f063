import { recordKind } from '@convoke/bus';
import { MANAGER_TEAM, Problem, TOP_ACTOR } from '@convoke/contracts';
import { z } from 'zod';
import { actors, halts, type Actor, type ActorAddress } from '../actors/actors';
import { deliver } from '../actors/inbox';
import { conclude, teamIn } from '../runs/runs';
import { journals } from '../workspaces/workspaces';
import { refuseTeamMember, sameName } from './assignees';
import { unblock } from './blockers';
import type { Board } from './board';
import { fail } from './ending';
import { keepMessage, MAX_KEPT_MESSAGES } from './kept-messages';
import type { Task } from './tasks';
import { wakeTeammate } from './teammates/roster';
import { teammateFor } from './teammates/turns';

/** Counted in messages between two actors since any file or task last changed. */
const WARN_AT = 5;
const REFUSE_AT = 9;
const STOP_AT = 12;
const WARNING =
  'Warning: this exchange has changed no file or task. Stop writing to each other, and do the work or finish.';

const exchanges = recordKind('exchange', {
  owner: 'team-leader',
  schema: () => z.object({ messages: z.number(), version: z.number() }),
});
interface Recipient {
  actor: ActorAddress;
  agent: string;
  task: Task | undefined;
}

/** `message_teammate`, or with `isReply` an actor's plain reply to one. */
export async function message(
  board: Board,
  from: Actor,
  to: string,
  text: string,
  isReply: boolean,
): Promise<string> {
  const recipients = await recipientsNamed(board, from, to);
  if (recipients.length > 0) return sendAll(board, from, recipients, text, isReply);
  if (isReply) return '';
  refuseTeamMember(board, from, to);
  const team = teamIn(board.snapshot, from.team);
  const others = team.agents.filter(({ name }) => name !== from.agent).map(({ name }) => name);
  const idle = others.find((name) => sameName(name, to));
  if (!idle)
    throw new Problem(
      'not_found',
      `nobody called "${to}" is at work with you. Your teammates: ${others.join(', ') || 'none'}.`,
    );
  const standby = await teammateFor(board, { team: team.name, assigned_to: idle, reviews: null });
  if (standby?.status === 'active') return wakeTeammate(board, standby, from.agent, text);
  if (!(await keepMessage(board, from, idle, text)))
    throw new Problem(
      'conflict',
      `${idle} has ${MAX_KEPT_MESSAGES} unread messages and no task. Give it one.`,
    );
  return `${idle} is not at work, and will read this only when it next starts a task.`;
}

export async function broadcast(board: Board, from: Actor, text: string): Promise<string> {
  const recipients = (await board.all()).flatMap((task) =>
    task.team === from.team && task.actor?.id !== from.id ? recipientOf(task) : [],
  );
  const idle = teamIn(board.snapshot, from.team).agents.filter(
    ({ name }) => name !== from.agent && !recipients.some(({ agent }) => agent === name),
  );
  const sent =
    recipients.length > 0 ? await sendAll(board, from, recipients, text, false) : 'Nobody is at work.';
  for (const { name } of idle) await keepMessage(board, from, name, text);
  return idle.length > 0 ? `${sent} The others read it when they next start a task.` : sent;
}

/** A reviewer hears from nobody, so that its judgement is its own. */
const recipientOf = (task: Task): Recipient[] =>
  task.actor && task.assigned_to && !task.reviews
    ? [{ actor: task.actor, agent: task.assigned_to, task }]
    : [];

/** An actor reaches its own team, whoever gave it its task, and whomever it gave one. */
async function recipientsNamed(board: Board, from: Actor, name: string): Promise<Recipient[]> {
  const { change, run } = board;
  const delegator = from.task ? (await board.task(from.task)).delegator : undefined;
  const recipientAt = async (id: string): Promise<Recipient[]> => {
    const actor = await change.peek(actors(run.id, id));
    if (!actor || (await change.get(halts(run.id, id)))) return [];
    return actor.task
      ? recipientOf(await board.task(actor.task))
      : [{ actor, agent: actor.agent, task: undefined }];
  };
  if (delegator && (name === delegator.id || sameName(delegator.agent, name)))
    return recipientAt(delegator.id);
  if (from.task && run.team === from.team && (name === TOP_ACTOR || sameName(run.agent, name)))
    return recipientAt(TOP_ACTOR);

  const inReach = (task: Task) =>
    task.actor?.id !== from.id &&
    (task.delegator.id === from.id || (task.team === from.team && task.team !== MANAGER_TEAM));
  const byId = await board.find(name.replace(/\.\d+$/, ''));
  const isNamed = (task: Task) =>
    sameName(task.assigned_to ?? '', name) || (from.kind === 'manager' && sameName(task.team, name));
  const found = (byId ? [byId] : (await board.all()).filter(isNamed)).filter(inReach).flatMap(recipientOf);
  const meansItsLead = found.length === 0 && delegator && sameName('lead', name);
  return meansItsLead ? recipientAt(delegator.id) : found;
}

async function sendAll(
  board: Board,
  from: Actor,
  recipients: Recipient[],
  text: string,
  isReply: boolean,
): Promise<string> {
  const outcomes = new Set<string>();
  for (const recipient of recipients) outcomes.add(await send(board, from, recipient, text, isReply));
  return [...outcomes].join(' ');
}

async function send(
  board: Board,
  from: Actor,
  to: Recipient,
  said: string,
  isReply: boolean,
): Promise<string> {
  const { change, run } = board;
  const ref = exchanges(run.id, [from.id, to.actor.id].sort().join('|'));
  const [earlier, version] = await Promise.all([change.get(ref), change.peekLength(journals(run.id))]);
  const messages = earlier?.version === version ? earlier.messages + 1 : 1;
  change.put(ref, { messages, version });
  if (messages >= REFUSE_AT) return cutOff(board, from, to, messages);

  const warning = messages >= WARN_AT ? `\n\n${WARNING}` : '';
  const text = said + warning;
  change.emit('agent.messaged', { from: from.agent, to: to.agent, text: said });
  const task = to.task && (await board.task(to.task.id));
  if (task?.blocked_by === 'worker' && task.delegator.id === from.id)
    await unblock(board, task, `Message from teammate ${from.agent}:\n${text}`);
  else
    deliver(
      change,
      to.actor,
      { type: 'teammate message', from: from.agent, reply_to: isReply ? null : from.id, text },
      task?.status !== 'in_review',
    );
  return task?.status === 'in_review'
    ? `${to.agent} has submitted its work, and reads this only if that comes back.`
    : `Sent to ${to.agent}.${warning}`;
}

async function cutOff(board: Board, from: Actor, to: Recipient, messages: number): Promise<string> {
  const why = `${from.agent} and ${to.agent} exchanged ${REFUSE_AT - 1} messages in a loop with no progress on any file or task`;
  if (messages === REFUSE_AT)
    board.change.emit('run.notice', { task: from.task, text: `${why}, so the exchange was stopped.` });
  if (messages >= STOP_AT && !(await board.change.get(halts(board.run.id, from.id)))) {
    if (from.task) await fail(board, await board.task(from.task), why);
    else
      await conclude(board.change, {
        status: 'failed',
        answer: null,
        reason: `${from.agent} was stopped: ${why}`,
      });
  }
  return `Not sent: ${why}. Do the work or finish, or you will be stopped.`;
}
