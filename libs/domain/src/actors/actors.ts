import { listKind, recordKind, type Change, type TurnRef } from '@convoke/bus';
import {
  leadOf,
  MANAGER_TEAM,
  type Agent,
  type ApprovalRequest,
  type HeldSkill,
  type Message,
  type ServiceName,
  type Team,
  type Todo,
  type Trouble,
} from '@convoke/contracts';
import { deliver } from './inbox';

export type ActorKind = 'manager' | 'lead' | 'worker' | 'reviewer';

/** A tool call, or a submission, whose result is not yet recorded. */
export interface OpenCall {
  id: string;
  /** The reply that made it. Calls are ordered within a reply. */
  step: number;
  tool: string;
  arguments: Record<string, unknown>;
  /**
   * asked: waits for a human. cleared: passed the gate. started: its intent is recorded.
   * sent: the board will answer at once. waiting: the board answers when others' work allows.
   */
  state: 'asked' | 'cleared' | 'started' | 'sent' | 'waiting';
  /** The transcript owes it no tool message, so its result will come as a note. */
  detached: boolean;
  /** The same call was made before the run was retried. */
  made_before?: boolean;
  /** Told to the model with the result. */
  remark?: string;
  /** The runtime made it, and its result is no reason to call the model. */
  quiet?: boolean;
  approval?: { id: string; kind: ApprovalRequest['kind']; note?: string; shown?: Record<string, unknown> };
  /** For a final answer that a commit goes with. It is `settled` once that needs no further approval. */
  proposal?: { commit: string | null; settled: boolean };
  /** For a lead's submission: the version of the files that a runner checks. */
  check?: { version: number; result?: CheckResult };
  /** For a final answer: the version of the files that passed its check. */
  passed_at?: number;
}

export interface Repeats {
  seen: string[];
  stale: number;
}

export interface CheckResult {
  passed: boolean;
  output: string;
  ms: number;
}

/** What is held against the budget while a model call is under way. */
export interface Reservation {
  model: string;
  tokens: number;
  nano_usd: number;
  /** The call summarizes the history, and is no step. */
  compaction?: boolean;
}

/** An agent at work in a run. Whoever starts it makes the record; after that it is the lease holder's. */
export interface Actor {
  id: string;
  kind: ActorKind;
  team: string;
  agent: string;
  task: string | null;
  /** How many delegations lie between its team's lead and it. */
  depth: number;
  /** A reviewer sees the submitted version and no other. */
  pinned_version: number | null;
  /** The teammate's worktree that it sees in place of the run's files. */
  worktree: string | null;
  /** The worktrees whose commits it must bring in before its first step. */
  brings: string[];
  skills: HeldSkill[];
  /** Whose transcript it writes to: its own, or for a teammate that of its first task. */
  thread: string;
  steps: number;
  stepped_at: number;
  calls: OpenCall[];
  /** The transcript holds something that the model has not answered. */
  unread: boolean;
  /** A message has come that should not wait for the waiting calls. */
  interrupted: 'by human' | 'by teammate' | null;
  /** Who has written and had no reply: actors' ids, `HUMAN` or `NOBODY`. */
  owes_reply: string[];

  /** The model sees the actor's summary, if it has one, and then the transcript from this index on. */
  history_from: number;
  model: {
    /** It counts along the agent's fallback models. */
    index: number;
    /** The context size in use. */
    window: number | null;
    /** These two count in a row. */
    failures: number;
    overflows: number;
    /** The first trouble that can pass among the models that it has left since its last reply or wait. */
    passing?: Trouble;
    /** Each of its models has failed since its last reply. */
    all_failed?: boolean;
  };
  /** Set while it waits for trouble to pass. `told` is what people have heard; a resume changes the run's stamp. */
  trouble?: { since: number; tries: number; run_stamp: string; told?: string[] };
  reservation: Reservation | null;
  /** In a replay: its model call has begun, and the recorded reply is yet to come. */
  awaits_reply?: boolean;
  /** It has failed, and the board or the manager is about to hear of it. */
  gave_up: boolean;

  /** Unusable replies in a row. */
  strikes: number;
  /** Turns in a row that broke off. */
  faults: number;
  /** It was told that tasks are open, and has had no news since. */
  told_of_open_tasks: boolean;
  /**
   * Fingerprints of recent calls with their results, and how many calls in a row were among them. `failing` counts
   * the replies in a row, up to `step`, whose calls all failed. `alike` overlooks the numbers in a result.
   */
  progress: Repeats & { alike?: Repeats; failing?: { replies: number; step: number } };
  /** `since` is the workspace's version when it began; `seen` holds later versions of single files. */
  files: { since: number | null; seen: Record<string, number>; changed: string[] };
  todos?: Todo[];
  /** The commands that it has started in the background, and not yet seen end. */
  background?: { id: string; command: string }[];
  /** Unlike `background`, this follows from its calls alone, so it is the same in a replay. */
  started_background?: boolean;
  /** With `by_lead`, it is a teammate whose lead must approve its plan. */
  plan: { approved: boolean; stage: number; by_lead?: boolean };
  /** For each tool, the approval that asked for changes and all notes so far. */
  revisions: Record<string, { approval: string; notes: string[] }>;
}

export const HUMAN = 'human';
export const NOBODY = 'nobody';

export const actors = recordKind<Actor>('actor');
/** What stands in for the part of a transcript that compaction dropped. */
export interface Summary {
  pinned: string[];
  digest: string[];
  open_tasks: string;
  /** What the model wrote of the steps before those in `digest`. */
  notes?: string;
  todos?: Todo[];
}

export const summaries = recordKind<Summary>('summary');
/** By thread: the model is no longer shown long tool output from before this index of the transcript. */
export const outputCuts = recordKind<number>('output-cut');

/** The part of a system prompt that tells of the project and the run. `window` is the context size that it was cut to. */
export interface Briefing {
  text: string;
  window: number;
}

/** By thread, so that an actor which goes on with another's history also keeps its prompt. */
export const briefings = recordKind<Briefing>('briefing');
/** The latest that humans have said to a run's top agent since the request. */
export const humanWords = listKind<string>('human-words');
/** Read with `readTranscript`, since a top agent's first messages may be kept apart. */
export const transcripts = listKind<Message>('transcript');

/** Present once an actor may do nothing more: its task ended or was taken from it. */
export const halts = recordKind<{ reason: string; at: string }>('halt');

/** Enough to reach an actor. */
export type ActorAddress = Pick<Actor, 'id' | 'kind'>;

const SERVICE_OF: Record<ActorKind, ServiceName> = {
  manager: 'manager',
  lead: 'team-leader',
  worker: 'worker-runner',
  reviewer: 'worker-runner',
};

export const turnOf = (run: string, actor: ActorAddress): TurnRef => ({
  service: SERVICE_OF[actor.kind],
  run,
  actor: actor.id,
});

export function kindOf(team: Team, agent: Agent): ActorKind {
  if (leadOf(team).name !== agent.name) return 'worker';
  if (team.name === MANAGER_TEAM) return 'manager';
  return team.agents.length > 1 || team.teammates ? 'lead' : 'worker';
}

type NewActor = Pick<Actor, 'id' | 'kind' | 'team' | 'agent' | 'task'> &
  Partial<
    Pick<
      Actor,
      | 'depth'
      | 'pinned_version'
      | 'worktree'
      | 'brings'
      | 'skills'
      | 'thread'
      | 'steps'
      | 'history_from'
      | 'plan'
    >
  >;

/** No fault is held against an actor that is new, or that a human has had go on. */
export const FRESH_START = {
  model: { index: 0, window: null, failures: 0, overflows: 0 },
  trouble: undefined,
  gave_up: false,
  strikes: 0,
  faults: 0,
  told_of_open_tasks: false,
  progress: { seen: [], stale: 0 },
} satisfies Partial<Actor>;

/** Makes an actor and wakes it with `opening` as the start of its transcript. */
export function startActor(change: Change, fields: NewActor, opening: Message[]): void {
  const { thread = fields.id } = fields;
  change.put(actors(change.space, fields.id), {
    depth: 0,
    pinned_version: null,
    worktree: null,
    brings: [],
    skills: [],
    thread,
    steps: 0,
    stepped_at: change.now,
    calls: [],
    unread: false,
    interrupted: null,
    owes_reply: [],
    history_from: 0,
    ...FRESH_START,
    reservation: null,
    files: { since: null, seen: {}, changed: [] },
    plan: { approved: false, stage: 0 },
    revisions: {},
    ...fields,
  });
  for (const message of opening) change.append(transcripts(change.space, thread), message);
  deliver(change, fields, { type: 'start' });
}
