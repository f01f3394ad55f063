import type { Message } from '@convoke/contracts';
import { kindOf } from '../actors/actors';
import { startActor } from '../actors/starting';
import { skillsOf } from '../definitions/skills';
import { agentIn, teamIn } from '../runs/runs';
import { journals } from '../workspaces/workspaces';
import type { Board } from './board';
import { briefOf } from './briefs';
import { historyToContinue } from './continuing';
import { takeKeptMessages } from './kept-messages';
import { actorOfTask, type Task } from './tasks';
import { continuation, teammateFor } from './teammates/turns';

/** Each assignment gets an actor of its own, so nothing that an earlier assignee still sends can be taken for it. */
export async function assign(board: Board, task: Task): Promise<void> {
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
