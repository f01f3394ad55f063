import { recordKind, type Stored } from '@convoke/bus';
import { durationMs, listOf, type Message } from '@convoke/contracts';
import { kindOf, startActor } from '@convoke/domain/actors';
import { actorOfTask, describeTask, type Task } from '@convoke/domain/board';
import { skillsOf } from '@convoke/domain/definitions';
import { agentIn, teamIn } from '@convoke/domain/runs';
import { journals } from '@convoke/domain/workspaces';
import { z } from 'zod';
import { continuation, takeTurn, teammateFor } from '../teammates/turns';
import { DEADLINE_TIMER, type Board } from './board';
import { briefOf } from './briefs';
import { historyToContinue } from './continuing';
import { setStatus } from './dependencies';
import { resumeActor } from './resuming';
import { takeKeptMessages } from './talk';

/** One delegator's tasks for one agent: how many are at work, and the two ends of the queue behind them. */
const linkSchema = () =>
  z.object({
    active: z.number(),
    limit: z.number(),
    head: z.number(),
    tail: z.number(),
  });
export type Link = Stored<typeof linkSchema>;

export const links = recordKind('link', { owner: 'team-leader', schema: linkSchema });
const queued = recordKind('queued', { owner: 'team-leader', schema: () => z.string() });

/** Reviews have links of their own: a task in review keeps its place, and two agents could wait for each other. */
const linkOf = (task: Task) =>
  [task.delegator.id, task.team, task.assigned_to, task.reviews ? 'reviews' : 'works'].join('|');

/** Starts a task that is not at work, or has it wait for whatever it lacks. */
export async function dispatch(board: Board, task: Task): Promise<void> {
  const { change, run, snapshot } = board;
  const wait = (reason: string) => setStatus(board, task, 'pending', reason);
  if (task.stuck_on.length > 0)
    return setStatus(
      board,
      task,
      'blocked',
      `it depends on ${listOf(task.stuck_on, 5)}, which did not complete`,
      'dependency',
    );
  if (task.waits_for > 0) return wait('it waits for its dependencies');
  if (!task.assigned_to) return wait('it waits to be assigned or claimed');

  const teammate = await teammateFor(board, task);
  if (teammate?.status === 'shut down') {
    await setStatus(board, task, 'blocked', `${teammate.name} is shut down`, 'delegator');
    return board.report(task, describeTask(task), true);
  }
  if (teammate && !takeTurn(board, teammate, task)) return wait(`it is queued behind ${teammate.task}`);
  const name = linkOf(task);
  const limit = agentIn(teamIn(snapshot, task.team), task.assigned_to).max_concurrent;
  const link = (await change.get(links(run.id, name))) ?? { active: 0, limit, head: 0, tail: 0 };
  const hasRoom = link.active < limit;
  task.place = { link: name, queued_at: hasRoom ? null : link.tail };
  if (hasRoom) link.active++;
  else change.put(queued(run.id, `${name}|${link.tail++}`), task.id);
  change.put(links(run.id, name), link);
  return hasRoom
    ? begin(board, task)
    : wait(`it is queued: ${task.assigned_to} takes ${limit} at a time (max_concurrent)`);
}

/** Gives up a task's place on its link, to the first in the queue. */
export async function leavePlace(board: Board, task: Task): Promise<void> {
  const { change, run } = board;
  const { place } = task;
  task.place = null;
  if (!place || board.concluded) return;
  if (place.queued_at !== null) return change.delete(queued(run.id, `${place.link}|${place.queued_at}`));

  const link = await change.require(links(run.id, place.link));
  let next: string | undefined;
  while (!next && link.head < link.tail) {
    const ref = queued(run.id, `${place.link}|${link.head++}`);
    next = await change.get(ref);
    change.delete(ref);
  }
  change.put(links(run.id, place.link), { ...link, active: link.active - Number(!next) });
  if (!next) return;
  const successor = await board.task(next);
  successor.place = { link: place.link, queued_at: null };
  await begin(board, successor);
}

/** Frees every place on a task's link, and empties its queue. */
export async function emptyLink({ change, run }: Board, task: Task): Promise<void> {
  const name = linkOf(task);
  const link = await change.get(links(run.id, name));
  if (!link) return;
  for (let at = link.head; at < link.tail; at++) change.delete(queued(run.id, `${name}|${at}`));
  change.put(links(run.id, name), { ...link, active: 0, head: link.tail });
}

async function begin(board: Board, task: Task): Promise<void> {
  const { deadlines } = teamIn(board.snapshot, task.team);
  const timer = board.timer(DEADLINE_TIMER, task.id);
  const last = task.assignments.at(-1);
  if (task.actor) board.answer(task.actor, task.held_call, task.resume_with ?? 'Go on.');
  else if (task.resume_with && last) {
    const { id, kind } = await resumeActor(board, last.actor, task.resume_with);
    task.actor = { id, kind };
  }
  if (task.actor) {
    task.held_call = task.resume_with = null;
    board.change.schedule(timer, durationMs(deadlines.progress));
    return setStatus(board, task, 'in_progress');
  }
  await hire(board, task);
  board.change.schedule(timer, durationMs(deadlines.acknowledge));
  return setStatus(board, task, 'assigned');
}

/** Each assignment gets an actor of its own, so nothing that an earlier assignee still sends can be taken for it. */
async function hire(board: Board, task: Task): Promise<void> {
  const { change, run } = board;
  const team = teamIn(board.snapshot, task.team);
  const agent = agentIn(team, task.assigned_to as string);
  const id = actorOfTask(task.id, task.assignments.length + 1);
  task.assignments.push({ actor: id, agent: agent.name, at: change.nowIso });
  task.acknowledged_at = null;
  const teammate = await teammateFor(board, task);
  task.worktree = teammate?.name ?? null;
  task.base_version ??= await change.peekLength(journals(run.id));
  if (agent.state === 'stopped') return;

  const reviewed = task.reviews ? await board.task(task.reviews) : undefined;
  const crossesTeams = task.team !== task.delegator.team;
  const memory =
    crossesTeams && !reviewed ? await board.surroundings.recall(team, run, task.description) : '';
  const notes = reviewed ? [] : [memory, ...(await takeKeptMessages(board, task))].filter(Boolean);
  const opening: Message[] = [
    { role: 'user', text: await briefOf(board, task), pinned: true },
    ...notes.map((text) => ({ role: 'user' as const, text })),
  ];
  task.actor = { id, kind: reviewed ? 'reviewer' : kindOf(team, agent) };
  const depth = crossesTeams ? 0 : task.delegator.depth + 1;
  startActor(
    change,
    {
      ...task.actor,
      team: team.name,
      agent: agent.name,
      task: task.id,
      depth,
      pinned_version: reviewed?.submitted?.version ?? null,
      worktree: reviewed?.worktree ?? null,
      skills: skillsOf(board.snapshot, team.name, agent.name),
      ...(await (teammate ? continuation(board, teammate, task, id) : historyToContinue(board, task))),
    },
    opening,
  );
}
