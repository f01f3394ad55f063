import * as z from 'zod';
import { scheduleSchema } from './admin';
import { approvalRequestSchema, approvalSchema, verdictSchema } from './approval';
import { boardCommandSchema, evidenceSchema, taskViewSchema } from './board';
import { raisedCapSchema } from './causes';
import { callCostSchema } from './cost';
import { definitionChangeSchema, deletedSchema } from './definition-edits';
import { gitJobSchema, gitResultSchema, runGitSchema } from './git';
import { principalSchema } from './human';
import { ENDED_RUN_STATUSES } from './run';
import type { ServiceName } from './services';
import { skillChangeSchema, skillOrderSchema, teamSkillsSchema } from './skill';
import { budgetSchema, mcpServerSchema, teamCapsSchema } from './team';
import { todoSchema } from './todo';
import { toolCallSchema, usageSchema } from './transcript';

const text = z.string();
/** Who took a step. `task` is null for the top agent. */
const step = z.object({ actor: text, agent: text, task: text.nullable() });
const call = step.extend({ call_id: text, tool: text });

export const runControlSchema = z.discriminatedUnion('action', [
  z.object({ action: z.literal('pause') }),
  z.object({
    action: z.literal('resume'),
    budget: budgetSchema.optional(),
    team_caps: teamCapsSchema.optional(),
    cap: raisedCapSchema.optional(),
  }),
  z.object({ action: z.literal('cancel') }),
]);
export type RunControl = z.infer<typeof runControlSchema>;

/** Every event's payload, by type. */
export const EVENTS = {
  /** `attachments` is the blob key of a manifest. */
  'run.requested': z.object({ by: text, team: text, task: text, attachments: text.nullable() }),
  /** What a run needs before it starts: its skills, and then its repository. */
  'skills.requested': z.object({}),
  'skills.resolved': z.object({ teams: z.array(teamSkillsSchema) }),
  'repository.requested': z.object({}),
  'repository.opened': z.object({ commit: text }),
  'run.started': z.object({ agent: text, scripted: z.boolean() }),
  'run.steered': z.object({ by: text, actor: text, text }),
  'run.control_requested': z.object({ by: text, control: runControlSchema }),
  'run.paused': z.object({ by: text.nullable(), reason: text }),
  'run.resumed': z.object({ by: text, budget: budgetSchema }),
  /** The run's conclusion is recorded; the manager saves what it leaves behind and ends it. */
  'run.concluded': z.object({ status: z.enum(ENDED_RUN_STATUSES) }),
  'run.ended': z.object({
    status: z.enum(ENDED_RUN_STATUSES),
    answer: text.nullable(),
    reason: text.nullable(),
  }),
  /** `ended_at` names the end that the human saw, so that two requests are one retry. */
  'run.retry_requested': z.object({
    by: text,
    task: text.nullable(),
    budget: budgetSchema.optional(),
    ended_at: text,
  }),
  /** The run goes on after its end, and will end again. */
  'run.retried': z.object({ by: text, budget: budgetSchema }),
  /** A retried run has the skills, and the answer on `setup`, that its agents waited for. */
  'run.prepared_again': z.object({}),
  /** Something that the requester should know now: a blocker, a stopped loop, a change of model. */
  'run.notice': z.object({ text, task: text.nullable() }),
  /** `run_stamp` names the state of the run that the actor saw, so that a raised budget outdates the event. */
  'budget.spent': z.object({ reason: text, run_stamp: text }),

  'model.called': step.extend({ step: z.number(), model: text }),
  'model.replied': step.extend({
    step: z.number(),
    model: text,
    text,
    calls: z.array(toolCallSchema.omit({ extra: true })),
    usage: usageSchema,
    cost_usd: callCostSchema,
    /** What the agent was told, if the reply was malformed. */
    fault: text.optional(),
    /** The work had been stopped, or the budget cut the reply short. */
    unused: z.boolean().optional(),
  }),
  'model.failed': step.extend({
    step: z.number(),
    model: text,
    reason: text,
    /** What a call with an unknown outcome cost the budget. */
    charged_tokens: z.number(),
    /** The agent was waiting already, and goes on waiting. */
    again: z.boolean().optional(),
  }),
  /** A model call that summarizes an agent's history. It is paid for like the others, and is no step. */
  'compaction.called': step.extend({ model: text }),
  'compaction.replied': step.extend({ model: text, text, usage: usageSchema, cost_usd: callCostSchema }),
  'compaction.failed': step.extend({ model: text, reason: text, charged_tokens: z.number() }),
  /** A model call that an outside agent makes through the proxy. It is paid for like the others, and is no step. */
  'proxy.called': step.extend({ model: text }),
  'proxy.replied': step.extend({ model: text, usage: usageSchema, cost_usd: callCostSchema }),
  'proxy.failed': step.extend({ model: text, reason: text, charged_tokens: z.number() }),
  /** How an outside agent's installation or start goes. */
  'acp.progress': step.extend({ text }),
  /** A further piece of what an outside agent writes. */
  'acp.message': step.extend({ text }),
  /** An outside agent's own report of a tool call that it did not ask about. One that it asked about is a `tool.started`. */
  'acp.tool': step.extend({
    call_id: text,
    kind: text,
    title: text,
    status: z.enum(['started', 'ok', 'failed']),
    output: text.optional(),
  }),
  /** Old tool output was dropped, or `dropped` messages gave way to a model's summary or to a digest. */
  'history.compacted': step.extend({
    dropped: z.number(),
    how: z.enum(['outputs', 'summary', 'digest']).optional(),
  }),
  'tool.started': call.extend({
    arguments: z.record(text, z.unknown()),
    approval: text.nullable(),
    /** Set for a tool that reaches outside Convoke, or changes what outlasts the run. */
    outside: z.enum(['read', 'write']).optional(),
  }),
  'tool.finished': call.extend({
    outcome: z.enum(['ok', 'failed', 'refused', 'unknown']),
    output: text,
    /** The version of the workspace that the call made, if it changed files. */
    version: z.number().optional(),
    /** If its changes were undone: the files that could not be saved, each with the reason. */
    refused: z.array(z.tuple([text, text])).optional(),
  }),
  /** An agent has replaced its own list of things to do. */
  'todos.updated': step.extend({ todos: z.array(todoSchema) }),
  /** A runner runs the team's `setup`. `text` holds whole lines, and `output` the last of them. */
  'setup.started': z.object({ command: text }),
  'setup.output': z.object({ text }),
  'setup.finished': z.object({ command: text, passed: z.boolean(), seconds: z.number(), output: text }),
  /**
   * An agent answers a human while its work goes on, or with `progress` says unasked how it stands. A chat shows a
   * `note` in its status message, and a `report` as a message of its own.
   */
  'agent.said': step.extend({ text, progress: z.enum(['note', 'report']).optional() }),
  'agent.messaged': z.object({ from: text, to: text, text }),

  'board.asked': z.object({
    actor: text,
    commands: z.array(z.object({ call_id: text.nullable(), command: boardCommandSchema })),
  }),
  'task.retry_requested': z.object({ by: text, task: text }),
  /** With `status`, the task is stopped as that instead. */
  'task.cancel_requested': z.object({
    by: text,
    task: text,
    status: z.enum(['failed', 'blocked']).optional(),
  }),
  /** It is taken off the boards that span runs. */
  'task.deleted': z.object({ task: text }),
  'task.changed': z.object({ task: taskViewSchema.omit({ evidence: true }) }),
  'task.judged': z.object({ task: text, evidence: evidenceSchema }),

  'approval.requested': z.object({ request: approvalRequestSchema }),
  /** The actor that asked is gone. */
  'approval.withdrawn': z.object({ id: text }),
  'approval.opened': z.object({ approval: approvalSchema }),
  'approval.reminded': z.object({ id: text }),
  'approval.decision_requested': z.object({
    id: text,
    human: principalSchema,
    verdict: verdictSchema,
    note: text.nullable(),
    stop: z.boolean(),
  }),
  'approval.changed': z.object({ approval: approvalSchema }),

  /** A runner is to check this version of the files for a lead, whose own service runs no command. */
  'check.requested': z.object({ actor: text, call_id: text, command: text, version: z.number() }),
  'git.requested': z.object({ actor: text, call_id: text, job: gitJobSchema }),
  'git.finished': z.object({ actor: text, call_id: text, job: gitJobSchema, result: gitResultSchema }),
  /** Between a run's conclusion and its end, all its work is committed and bundled. */
  'repository.close_requested': z.object({}),
  'repository.closed': z.object({ git: runGitSchema }),

  'skill.install_requested': z.object({ by: text, order: skillOrderSchema }),
  'skill.change_requested': z.object({ by: text, change: skillChangeSchema }),
  /** A runner is to list this server's tools. Its credentials are sealed. */
  'mcp.test_requested': z.object({ server: mcpServerSchema }),
  'definition.change_requested': z.object({ by: text, change: definitionChangeSchema }),
  'agent.summon_requested': z.object({ agent: text, attempt: text }),
  /** What a deleted team or standalone agent left outside the definitions is to be cleared. */
  'definition.deleted': z.object({ by: text, ...deletedSchema.shape }),
  /** A null `schedule` is deleted. It acts for `saved_by`. */
  'schedule.change_requested': z.object({
    by: text,
    name: text,
    schedule: scheduleSchema.nullable(),
    saved_by: principalSchema.optional(),
    if_match: text.optional(),
  }),
  'schedule.fired': z.object({ schedule: scheduleSchema, due_at: text }),
  'schedule.answered': z.object({
    name: text,
    due_at: text,
    run_id: text.nullable(),
    reason: text.nullable(),
  }),
  'conversation.delete_requested': z.object({ by: text, conversation: text }),
  /** An entry of the audit trail: who decided or changed what. */
  audited: z.object({ by: text, action: text, subject: text, detail: z.record(text, z.unknown()) }),
  'event.set_aside': z.object({ service: text, event_type: text, reason: text }),
} as const;

export type EventType = keyof typeof EVENTS;
export type EventData<T extends EventType> = z.infer<(typeof EVENTS)[T]>;

/** What a run's chat hears of, besides its end. */
export const CHAT_EVENTS: EventType[] = [
  'task.changed',
  'agent.said',
  'agent.messaged',
  'run.notice',
  'run.paused',
  'approval.opened',
  'approval.reminded',
];

/** The services that each event is sent to. The rest are only written to the log. */
export const SUBSCRIBERS: Partial<Record<EventType, readonly ServiceName[]>> = {
  'run.requested': ['manager'],
  'skills.requested': ['skill-registry'],
  'skills.resolved': ['manager'],
  'skill.install_requested': ['skill-registry'],
  'skill.change_requested': ['skill-registry'],
  'mcp.test_requested': ['worker-runner'],
  'repository.requested': ['worker-runner'],
  'repository.opened': ['manager'],
  'repository.close_requested': ['worker-runner'],
  'repository.closed': ['manager'],
  'check.requested': ['worker-runner'],
  'git.requested': ['worker-runner'],
  'git.finished': ['team-leader'],
  'run.control_requested': ['manager'],
  'run.retry_requested': ['team-leader'],
  'run.retried': ['manager', 'gateway'],
  'run.prepared_again': ['team-leader'],
  'run.concluded': ['manager'],
  'run.ended': ['manager', 'team-leader', 'approval', 'gateway'],
  ...Object.fromEntries(CHAT_EVENTS.map((type) => [type, ['gateway']])),
  'budget.spent': ['manager'],
  'definition.change_requested': ['manager'],
  'definition.deleted': ['manager'],
  'event.set_aside': ['manager'],
  'board.asked': ['team-leader'],
  'task.cancel_requested': ['team-leader'],
  'agent.summon_requested': ['manager'],
  'schedule.change_requested': ['manager'],
  'schedule.fired': ['gateway'],
  'schedule.answered': ['manager'],
  'conversation.delete_requested': ['manager'],
  'task.retry_requested': ['team-leader'],
  'approval.requested': ['approval'],
  'approval.withdrawn': ['approval'],
  'approval.decision_requested': ['approval'],
};

/** What belongs to no run (definitions, humans) is logged under this id. */
export const SYSTEM = 'system';

const envelopeSchema = z.object({
  v: z.literal(1),
  id: text,
  run: text,
  at: z.iso.datetime(),
  /** W3C trace context of the span under which the event happened. */
  traceparent: text.optional(),
});

export type EventOf<T extends EventType> = z.infer<typeof envelopeSchema> & {
  type: T;
  data: EventData<T>;
};
/** An event without its envelope. */
export type EmittedEvent = { [T in EventType]: { type: T; data: EventData<T> } }[EventType];
export type RunEvent = { [T in EventType]: EventOf<T> }[EventType];

export const eventSchemaOf = <T extends EventType>(type: T) =>
  envelopeSchema.extend({ type: z.literal(type), data: EVENTS[type] });

export const runEventSchema = z.discriminatedUnion(
  'type',
  (Object.keys(EVENTS) as EventType[]).map(eventSchemaOf) as never,
) as unknown as z.ZodType<RunEvent>;

export const parseEvent = (json: string): RunEvent => runEventSchema.parse(JSON.parse(json));
