import { changesOnly, recordKind, type Change, type Stored, type Timer } from '@convoke/bus';
import {
  evidenceSchema,
  listOf,
  taskHasEnded,
  taskOrderSchema,
  taskViewSchema,
  type Run,
  type TaskView,
} from '@convoke/contracts';
import { z } from 'zod';
import { actorAddressSchema } from '../actors/actors';

const MAX_LISTED_TASKS = 30;

/** The reason of a task that was still open when its run ended. */
export const RUN_ENDED = 'the run ended';

/** A task as the board keeps it. */
const taskSchema = () =>
  z.object({
    ...taskViewSchema.shape,
    ...taskOrderSchema.pick({ description: true, deliverables: true, protected: true }).shape,

    number: z.number(),
    check: z.string().nullable(),
    reviewer: z.string().nullable(),
    /** The earlier task whose history it goes on with, and the later one that goes on with its own. */
    continues: z.string().optional(),
    continued_by: z.string().optional(),
    /** The task that this one reviews. */
    reviews: z.string().nullable(),
    delegator: actorAddressSchema().extend({ team: z.string(), agent: z.string(), depth: z.number() }),
    /** `team/agent` of everyone above it, to refuse cycles. */
    chain: z.array(z.string()),
    /** The `delegate` call that waits for its result. */
    call_id: z.string().nullable(),
    dependents: z.array(z.string()),
    /** How many of its dependencies are not completed. */
    waits_for: z.number(),
    /** Those of them that have failed, are cancelled or are blocked. */
    stuck_on: z.array(z.string()),
    blocked_by: z.enum(['dependency', 'worker', 'plan', 'deadline', 'delegator']).nullable(),
    /** The worktree in which it is done, if its assignee is a spawned teammate. */
    worktree: z.string().nullable(),
    /** The assignee's call that waits on the board: its submission or its blocker. */
    held_call: z.string().nullable(),
    /** What its blocked assignee is to be told once its link has room again. */
    resume_with: z.string().nullable(),
    /** How often its assignee has reported a blocker. */
    blockers: z.number(),
    /** What the tasks under it have changed, which travels up with its result. */
    files_below: z.array(z.string()),
    /** Null while nobody has it. */
    actor: actorAddressSchema().nullable(),
    /** Every assignment so far, each with an actor of its own. */
    assignments: z.array(z.object({ actor: z.string(), agent: z.string(), at: z.string() })),
    /** The link on which it has a place, or its position in that link's queue. */
    place: z.object({ link: z.string(), queued_at: z.number().nullable() }).nullable(),
    /** The workspace's version when it was first assigned, from which protected paths are restored. */
    base_version: z.number().nullable(),
    /** The last submission. */
    submitted: z
      .object({ call_id: z.string(), result: z.string(), files: z.array(z.string()), version: z.number() })
      .nullable(),
    review_task: z.string().nullable(),
    evidence: z.array(evidenceSchema),
  });
export type Task = Stored<typeof taskSchema>;

export const tasks = recordKind('task', {
  owner: 'team-leader',
  schema: taskSchema,
  exceptions: [
    {
      by: 'worker-runner',
      may: 'acknowledge it for its assignee',
      when: (write) =>
        write.before?.status === 'assigned' &&
        write.after?.status === 'in_progress' &&
        changesOnly<Task>('status', 'acknowledged_at', 'reason', 'blocked_by')(write),
    },
  ],
});

/** Tasks that a human has taken off the boards that span runs. Their runs keep them. */
export const deletedTasks = recordKind('deleted-task', { owner: 'gateway', schema: () => z.string() });

/** A tally of the tasks that one actor has delegated, so that no step has to count them. */
const delegationCountsSchema = () =>
  z.object({
    /** Neither ended nor blocked. */
    open: z.number(),
    /** Those that will bring news unaided: at work, in review or queued. */
    moving: z.number(),
    /** The `wait_for_teammates` call that waits for `moving` to reach 0. */
    waiter: z.string().nullable(),
    /** The `delegate` calls that have had no news yet. */
    awaited: z.array(z.string()),
  });
export type DelegationCounts = Stored<typeof delegationCountsSchema>;

export const delegationCounts = recordKind('desk', { owner: 'team-leader', schema: delegationCountsSchema });
export const NO_DELEGATIONS: DelegationCounts = { open: 0, moving: 0, waiter: null, awaited: [] };

export const inOrder = (all: Task[]): Task[] => all.sort((a, b) => a.number - b.number);

export function viewOfTask(task: Task): TaskView {
  const { id, title, parent, team, assigned_to, status, reason, dependencies } = task;
  const { acknowledged_at, result_path, attempts, evidence, created_at, ended_at } = task;
  return {
    id,
    title,
    parent,
    team,
    assigned_to,
    status,
    reason,
    dependencies,
    acknowledged_at,
    result_path,
    attempts,
    evidence,
    created_at,
    ended_at,
  };
}

/** `task-3f9a-2 "Mend the parser" (coder): blocked, no access to the API` */
export const describeTask = (task: Task): string =>
  `${task.id} "${task.title}" (${task.assigned_to ?? 'unassigned'}): ${task.status}${task.reason ? `, ${task.reason}` : ''}`;

/** Task ids carry a piece of the run's id, so that runs in one workspace keep their folders apart. */
export const taskId = (run: string, number: number): string => `task-${markOf(run)}-${number}`;
export const markOf = (run: string): string => run.slice(-5);
export const markOfTask = (task: string): string => task.split('-')[1] ?? '';
/** An actor's id is its task's, and the number of the assignment. */
export const actorOfTask = (task: string, assignment: number): string => `${task}.${assignment}`;
export const taskOfActor = (actor: string): string => actor.split('.')[0] as string;

/** How the reason ends of a task that was given to a stopped agent. */
export const AGENT_IS_STOPPED = ': it is stopped';

export const TASK_ID = /task-[0-9a-f]{5}-\d+/;

/** The top agent has no task, and gets the folder of task 0. */
export const taskFolder = (run: string, task: string | null): string => `tasks/${task ?? taskId(run, 0)}`;

/** The files in a task's folder that only the runtime writes. */
export const TASK_FILES = ['spec.md', 'result.md', 'meta.json'];

/** Puts a task's present state in the log, and returns the file that is to show it in the task's folder. */
export function announceTask(change: Change, run: Run, task: Task): Record<string, string> {
  const { evidence, ...view } = viewOfTask(task);
  change.emit('task.changed', { task: view }, { except: run.unheard ? ['gateway'] : [] });
  return {
    [`${taskFolder(run.id, task.id)}/meta.json`]: `${JSON.stringify({ ...view, evidence }, null, 2)}\n`,
  };
}

export const DEADLINE_TIMER = 'deadline';
export const deadlineOf = (run: string, task: string): Timer => ({
  service: 'team-leader',
  kind: DEADLINE_TIMER,
  run,
  id: task,
});

/** One line for each task of an actor that is not finished. */
export function describeUnfinished(all: Task[], actor: string): string {
  const own = all.filter(({ delegator, status }) => delegator.id === actor && !taskHasEnded(status));
  return listOf(
    inOrder(own).map((task) => `- ${describeTask(task)}`),
    MAX_LISTED_TASKS,
    '\n',
  );
}

/** The tasks that keep a run, or a delegator's own task, from being a plain success. */
export function describeSetbacks(all: Task[], separator: string): string {
  const setbacks = all.filter(
    ({ status, reviews }) => !reviews && (status === 'failed' || status === 'blocked'),
  );
  return listOf(inOrder(setbacks).map(describeTask), MAX_LISTED_TASKS, separator);
}
