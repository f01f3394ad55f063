import {
  actorViewSchema,
  agentViewSchema,
  appliedSchema,
  approvalSchema,
  boardTaskSchema,
  bulkResultSchema,
  channelSchema,
  chatViewSchema,
  contextFileSchema,
  conversationViewSchema,
  deliverySchema,
  fileViewSchema,
  folderViewSchema,
  humanSchema,
  linkViewSchema,
  memoryEntrySchema,
  messageSchema,
  principalSchema,
  runRequestSchema,
  recordingSchema,
  runViewSchema,
  scheduleViewSchema,
  setAsideSchema,
  skillNeedSchema,
  skillSchema,
  systemViewSchema,
  taskDetailSchema,
  teamSchema,
  teamViewSchema,
  usageRowSchema,
} from '@convoke/contracts';
import { z } from 'zod';

const text = z.string();
const listOfKind = (plural: string, item: z.ZodType) =>
  z.looseObject({ [plural]: z.array(item), next_cursor: text.nullable() });
const human = humanSchema
  .extend({ has_token: z.boolean(), revoked: z.boolean(), created_at: text, token: text.optional() })
  .loose();
const skill = skillSchema
  .pick({ name: true, description: true, origins: true })
  .extend({ version: text.nullable() })
  .loose();
const channel = channelSchema
  .extend({ credentials: z.array(text), status: text, fault: text.nullable() })
  .loose();
const sent = z.looseObject({
  status: z.enum(['sent', 'queued', 'failed', 'unknown']),
  reason: text.nullable(),
});
const jsonRpc = z.looseObject({ jsonrpc: z.literal('2.0'), method: text });
const EVENTS = 'text/event-stream';
const BYTES = '*/*';

/** For each route: what it does, what it answers, and its body if the handler reads that itself. */
export const OPERATIONS: Record<string, [summary: string, reply?: z.ZodType | string, body?: z.ZodType]> = {
  'POST /v1/runs': [
    'Start a run, or steer the one that is live in its conversation',
    runViewSchema,
    runRequestSchema,
  ],
  'GET /v1/runs': ['List runs', listOfKind('runs', runViewSchema)],
  'GET /v1/runs/:run': ['Show a run', runViewSchema],
  'GET /v1/runs/:run/events': ["Follow a run's log", EVENTS],
  'GET /v1/runs/:run/log': ["Read a run's log so far", listOfKind('events', z.looseObject({ type: text }))],
  'GET /v1/runs/:run/files': [
    "List a run's files",
    listOfKind('files', fileViewSchema).extend({ folders: z.array(folderViewSchema).optional() }),
  ],
  'GET /v1/runs/:run/files/*path': ['Download a file', BYTES],
  'GET /v1/runs/:run/diff': ['Download what a run changed, as a patch', BYTES],
  'GET /v1/runs/:run/bundle': ["Download a run's git refs", BYTES],
  'GET /v1/runs/:run/recording': ['Export a run, without its secrets', recordingSchema],
  'POST /v1/runs/:run/forks': ['Go on from one of its steps in a new run', runViewSchema],
  'POST /v1/replays': ['Play a recording again, with no model and no effect', runViewSchema],
  'GET /v1/runs/:run/actors': ['List who has worked in a run', listOfKind('actors', actorViewSchema)],
  'GET /v1/runs/:run/actors/:actor/messages': ['Read a transcript', listOfKind('messages', messageSchema)],
  'GET /v1/runs/:run/tasks/:task': ['Show a task', taskDetailSchema],
  'POST /v1/runs/:run/retry': [
    'Do again what failed or was cut off, also after the run has ended',
    runViewSchema,
  ],
  'POST /v1/runs/:run/tasks/:task/retry': ['Start a task again', runViewSchema],
  'POST /v1/runs/:run/messages': ['Steer a run', z.object({ delivered_to: z.array(text) })],
  'POST /v1/runs/:run/pause': ['Pause a run', runViewSchema],
  'POST /v1/runs/:run/resume': ['Resume a run', runViewSchema],
  'POST /v1/runs/:run/cancel': ['Cancel a run', runViewSchema],
  'POST /v1/runs/:run/deliver': ["Send a run's answer to its team's chats", listOfKind('deliveries', sent)],
  'GET /v1/events': ['Follow every run that you may see', EVENTS],
  'GET /v1/tasks': ["List the latest runs' tasks", listOfKind('tasks', boardTaskSchema)],
  'POST /v1/tasks/bulk': ['Cancel, retry or delete tasks', bulkResultSchema],
  'GET /v1/conversations': ['List conversations', listOfKind('conversations', conversationViewSchema)],
  'GET /v1/conversations/:id/runs': ["List a conversation's runs", listOfKind('runs', runViewSchema)],
  'DELETE /v1/conversations/:id': ['Delete a conversation with its runs, files and memory'],
  'GET /v1/approvals': ['List approvals', listOfKind('approvals', approvalSchema)],
  'GET /v1/approvals/:approval': ['Show an approval', approvalSchema],
  'POST /v1/approvals/:approval/approve': ['Approve', approvalSchema],
  'POST /v1/approvals/:approval/reject': ['Reject', approvalSchema],
  'POST /v1/approvals/:approval/request-changes': ['Ask for a revision', approvalSchema],
  'POST /v1/approvals/:approval/answer': ['Answer a question', approvalSchema],
  'GET /v1/agents': ['List agents', listOfKind('agents', agentViewSchema)],
  'POST /v1/agents': ['Create a standalone agent', agentViewSchema],
  'GET /v1/agents/:agent': ['Show an agent', agentViewSchema],
  'PUT /v1/agents/:agent': ['Change an agent', agentViewSchema],
  'DELETE /v1/agents/:agent': ['Delete an agent'],
  'POST /v1/agents/:agent/summon': ["Have an agent's model write its context files", agentViewSchema],
  'GET /v1/agents/:agent/files': ["Read an agent's context files", listOfKind('files', contextFileSchema)],
  'PUT /v1/agents/:agent/files/:name': ['Write a context file', contextFileSchema],
  'DELETE /v1/agents/:agent/files/:name': ['Delete a context file'],
  'GET /v1/teams': ['List teams', listOfKind('teams', teamViewSchema)],
  'POST /v1/teams': ['Make a team of standalone agents', teamViewSchema],
  'GET /v1/teams/:team': ['Show a team', teamViewSchema.extend({ definition: teamSchema.optional() })],
  'PUT /v1/teams/:team': [
    'Apply a team file',
    teamViewSchema.extend({ warnings: z.array(text) }),
    teamSchema,
  ],
  'PATCH /v1/teams/:team': ["Change a team's members or settings", teamViewSchema],
  'DELETE /v1/teams/:team': ['Delete a team'],
  'GET /v1/teams/:team/memory': ["Read a team's memory", listOfKind('entries', memoryEntrySchema)],
  'DELETE /v1/teams/:team/memory/:entry': ["Delete one run's entry"],
  'GET /v1/links': ['List who delegates to whom', listOfKind('links', linkViewSchema)],
  'PUT /v1/links/:team/:agent': ['Set how many tasks an agent takes at once', linkViewSchema],
  'POST /v1/apply': ['Apply or delete what documents describe', appliedSchema],
  'PUT /v1/model': ['Try a model, and make it the default', z.object({ model: text })],
  'GET /v1/skills': ['List skills', listOfKind('skills', skill)],
  'POST /v1/skills': [
    'Install a skill from a source, or from a ZIP sent as application/zip',
    skill,
    skillNeedSchema,
  ],
  'GET /v1/skills/:name': ['Show a skill', skill],
  'GET /v1/skills/:name/zip': ['Download a skill', BYTES],
  'GET /v1/schedules': ['List schedules', listOfKind('schedules', scheduleViewSchema)],
  'PUT /v1/schedules/:name': ['Create or change a schedule', scheduleViewSchema],
  'DELETE /v1/schedules/:name': ['Delete a schedule'],
  'GET /v1/channels': ['List channels', listOfKind('channels', channel)],
  'PUT /v1/channels/:name': ['Create or change a channel', channel],
  'DELETE /v1/channels/:name': ['Delete a channel'],
  'POST /v1/channels/validate': [
    "Try channels' credentials",
    listOfKind('channels', z.object({ name: text, kind: text, status: text, detail: text })),
  ],
  'GET /v1/pairings': [
    'List who waits to be let in',
    listOfKind(
      'pairings',
      z.object({ code: text, channel: text, identity: text, name: text, expires_at: text }),
    ),
  ],
  'POST /v1/pairings/:code/approve': ['Let someone in', human],
  'GET /v1/chats': ['List chats, the latest first', listOfKind('chats', chatViewSchema)],
  'POST /v1/chats/:chat/reset': ['Have everyone in a chat start afresh', chatViewSchema],
  'GET /v1/deliveries': ['List undelivered chat messages', listOfKind('deliveries', deliverySchema)],
  'POST /v1/deliveries/:id/resend': ['Send one again', sent],
  'DELETE /v1/deliveries/:id': ['Dismiss one'],
  'GET /v1/models': [
    'List teams as OpenAI models',
    z.looseObject({ data: z.array(z.looseObject({ id: text })) }),
  ],
  'GET /v1/models/:team': ['Show a team as an OpenAI model', z.looseObject({ id: text })],
  'POST /v1/chat/completions': ["Ask a team through OpenAI's Chat Completions", BYTES],
  'POST /v1/mcp': ['Use teams as MCP tools', BYTES, jsonRpc],
  'GET /v1/mcp': ['Learn that the MCP server has no stream of its own'],
  'GET /v1/teams/:team/.well-known/agent-card.json': [
    "Read a team's A2A card",
    z.looseObject({ name: text }),
  ],
  'POST /v1/teams/:team/a2a': ['Use a team as an A2A agent', BYTES, jsonRpc],
  'GET /v1/me': ['Show who you are', principalSchema],
  'POST /v1/sign-in-codes': ['Get a code that signs in to the dashboard once', z.object({ code: text })],
  'GET /v1/humans': ['List humans', listOfKind('humans', human)],
  'POST /v1/humans': ['Add a human', human],
  'PATCH /v1/humans/:name': ['Change a human', human],
  'DELETE /v1/humans/:name': ['Remove a human'],
  'POST /v1/humans/:name/token': ["Replace a human's token", human],
  'DELETE /v1/humans/:name/token': ["End all of a human's access", human],
  'GET /v1/audit': [
    'Read the audit trail',
    listOfKind('entries', z.looseObject({ at: text, by: text, action: text, subject: text })),
  ],
  'GET /v1/usage': ['Show spend by day and team', listOfKind('usage', usageRowSchema)],
  'GET /v1/system': ['Show the health of services and queues', systemViewSchema],
  'GET /v1/set-aside': ['List events that could not be handled', listOfKind('entries', setAsideSchema)],
  'POST /v1/set-aside/:id/retry': ['Offer one to its service again'],
  'DELETE /v1/set-aside/:id': ['Dismiss one'],
};
