import * as z from 'zod';
import {
  actorViewSchema,
  agentChangesSchema,
  agentDetailSchema,
  agentViewSchema,
  appliedSchema,
  boardTaskSchema,
  bulkResultSchema,
  bulkTasksSchema,
  contextFileSchema,
  conversationViewSchema,
  defaultModelSchema,
  dependentSchema,
  linkViewSchema,
  mcpServerViewSchema,
  newAgentSchema,
  newTeamSchema,
  providerViewSchema,
  scheduleSchema,
  scheduleViewSchema,
  setAsideSchema,
  systemViewSchema,
  taskDetailSchema,
  teamChangesSchema,
  teamDetailSchema,
  teamViewSchema,
  usageRowSchema,
} from './admin';
import {
  fileViewSchema,
  folderViewSchema,
  messageRequestSchema,
  runRequestSchema,
  runViewSchema,
} from './api';
import { approvalSchema } from './approval';
import { auditEntrySchema } from './audit';
import { bindingSchema, channelSchema, chatViewSchema, deliverySchema } from './channel';
import {
  defaultModelViewSchema,
  mcpTestResultSchema,
  mcpTestSchema,
  presetViewSchema,
  providerTestSchema,
} from './connections';
import type { RunEvent } from './events';
import { healthReportSchema } from './health';
import { dismissAllSchema, inboxSchema } from './inbox';
import { principalSchema } from './human';
import { mcpLoginCallbackSchema, mcpLoginRequestSchema, mcpLoginViewSchema } from './mcp-logins';
import { memoryCorrectionSchema, memoryViewSchema } from './memory';
import {
  humanViewSchema,
  newHumanSchema,
  sessionViewSchema,
  signInSchema,
  ssoBeginSchema,
  ssoFinishSchema,
  ssoViewSchema,
  tokenViewSchema,
} from './people';
import { forkRequestSchema, recordingSchema, replayRequestSchema } from './recording';
import {
  answerSchema,
  channelListSchema,
  humanChangesSchema,
  noteSchema,
  pairingRequestSchema,
  rejectionSchema,
  resumeSchema,
  retrySchema,
} from './requests';
import { changeViewSchema, fileDiffSchema, reviewSchema } from './review';
import { conversationChangesSchema, SEARCH } from './search';
import { skillNeedSchema, skillPinSchema, skillSchema, skillVersionViewSchema } from './skill';
import { agentSchema, mcpServerSchema, providerSchema, teamSchema } from './team';
import { spendReportSchema } from './spend';
import { messageSchema } from './transcript';

export interface RouteSpec {
  summary: string;
  /** The names of its query's parameters. */
  query?: readonly string[];
  body?: z.ZodType;
  /** It also takes files in place of JSON. */
  upload?: true;
  /** A schema, or the media type of what is no JSON. */
  reply?: z.ZodType | string;
}

const text = z.string();
const listOf = <Key extends string, Item extends z.ZodType>(plural: Key, item: Item) =>
  z.object({
    ...({ [plural]: z.array(item) } as Record<Key, z.ZodArray<Item>>),
    next_cursor: text.nullable(),
  });
const human = humanViewSchema;
/** `installed_at` is null for a bundled skill that is not installed. */
const skill = skillSchema
  .pick({ name: true, description: true, origins: true })
  .extend({ version: text.nullable(), installed_at: text.nullable() });
const channel = z.object({
  ...channelSchema.shape,
  credentials: z.array(text),
  status: text,
  fault: text.nullable(),
  from_team_file: z.boolean().optional(),
  /** The team whose file has it. Null for one from the environment, or from the API. */
  file_of: text.nullable(),
  etag: text,
});
const sent = z.object({ status: z.enum(['sent', 'queued', 'failed', 'unknown']), reason: text.nullable() });
/** The document leaves each type's data open, since a log also holds what earlier releases wrote. */
const loggedEvent = z.looseObject({ type: text }) as unknown as z.ZodType<RunEvent>;
const jsonRpc = z.looseObject({ jsonrpc: z.literal('2.0'), method: text });
const dependents = listOf('dependents', dependentSchema);
const skillVersions = listOf('versions', skillVersionViewSchema).extend({ etag: text });
const MEMORY = ['conversation', 'conversation_id', 'scope', 'lead'] as const;
const PAGE = ['limit', 'cursor'] as const;
const EVENTS = 'text/event-stream';
const BYTES = '*/*';

/** Every route of the API. The client takes its types from here, and the OpenAPI document its summaries and replies. */
export const ROUTES = {
  'POST /v1/runs': {
    summary: 'Start a run, or steer the one that is live in its conversation',
    query: ['attach', 'wait'],
    body: runRequestSchema,
    upload: true,
    reply: runViewSchema,
  },
  'GET /v1/runs': {
    summary: 'List or search runs',
    query: [...PAGE, ...SEARCH, 'status'],
    reply: listOf('runs', runViewSchema),
  },
  'GET /v1/runs/:run': { summary: 'Show a run', query: ['wait'], reply: runViewSchema },
  'GET /v1/runs/:run/events': { summary: "Follow a run's log", query: ['attach'], reply: EVENTS },
  'GET /v1/runs/:run/log': {
    summary: "Read a run's log so far",
    query: PAGE,
    reply: listOf('events', loggedEvent),
  },
  'GET /v1/runs/:run/files': {
    summary: "List a run's files",
    query: [...PAGE, 'version'],
    reply: listOf('files', fileViewSchema).extend({ folders: z.array(folderViewSchema).optional() }),
  },
  'GET /v1/runs/:run/files/*path': { summary: 'Download a file', query: ['version'], reply: BYTES },
  'GET /v1/runs/:run/changes': {
    summary: 'List the files that a run has changed',
    query: [...PAGE, 'lines'],
    reply: listOf('changes', changeViewSchema),
  },
  'GET /v1/runs/:run/changes/*path': {
    summary: "Show one file's diff",
    query: ['context'],
    reply: fileDiffSchema,
  },
  'POST /v1/runs/:run/review': {
    summary: "Send comments on a run's changes as one follow-up in its conversation",
    body: reviewSchema,
    reply: runViewSchema,
  },
  'GET /v1/runs/:run/diff': { summary: 'Download what a run changed, as a patch', reply: BYTES },
  'GET /v1/runs/:run/bundle': { summary: "Download a run's git refs", reply: BYTES },
  'GET /v1/runs/:run/recording': { summary: 'Export a run, without its secrets', reply: recordingSchema },
  'POST /v1/runs/:run/forks': {
    summary: 'Go on from one of its steps in a new run',
    body: forkRequestSchema,
    reply: runViewSchema,
  },
  'POST /v1/replays': {
    summary: 'Play a recording again, with no model and no effect',
    body: replayRequestSchema,
    reply: runViewSchema,
  },
  'GET /v1/runs/:run/actors': {
    summary: 'List who has worked in a run',
    reply: listOf('actors', actorViewSchema),
  },
  'GET /v1/runs/:run/actors/:actor/messages': {
    summary: 'Read a transcript',
    query: PAGE,
    reply: listOf('messages', messageSchema),
  },
  'GET /v1/runs/:run/tasks/:task': { summary: 'Show a task', reply: taskDetailSchema },
  'POST /v1/runs/:run/retry': {
    summary: 'Do again what failed or was cut off, also after the run has ended',
    query: ['attach'],
    body: retrySchema,
    reply: runViewSchema,
  },
  'POST /v1/runs/:run/tasks/:task/retry': { summary: 'Start a task again', reply: runViewSchema },
  'POST /v1/runs/:run/messages': {
    summary: 'Steer a run',
    body: messageRequestSchema,
    reply: z.object({ delivered_to: z.array(text) }),
  },
  'POST /v1/runs/:run/pause': { summary: 'Pause a run', reply: runViewSchema },
  'POST /v1/runs/:run/resume': {
    summary: 'Resume a run',
    query: ['attach'],
    body: resumeSchema,
    reply: runViewSchema,
  },
  'POST /v1/runs/:run/cancel': { summary: 'Cancel a run', reply: runViewSchema },
  'POST /v1/runs/:run/deliver': {
    summary: "Send a run's answer to its team's chats",
    body: channelListSchema,
    reply: listOf('deliveries', sent.extend({ channel: text, chat: text })),
  },
  'GET /v1/events': { summary: 'Follow every run that you may see', query: ['changes'], reply: EVENTS },
  'GET /v1/tasks': {
    summary: "List the latest runs' tasks",
    query: [...PAGE, 'team', 'status'],
    reply: listOf('tasks', boardTaskSchema),
  },
  'POST /v1/tasks/bulk': {
    summary: 'Change the status of tasks, or delete them',
    body: bulkTasksSchema,
    reply: bulkResultSchema,
  },
  'GET /v1/conversations': {
    summary: 'List or search conversations',
    query: [...PAGE, ...SEARCH, 'all', 'id'],
    reply: listOf('conversations', conversationViewSchema),
  },
  'GET /v1/conversations/:id/runs': {
    summary: "List a conversation's runs",
    query: PAGE,
    reply: listOf('runs', runViewSchema),
  },
  'PATCH /v1/conversations/:id': {
    summary: 'Rename a conversation',
    body: conversationChangesSchema,
    reply: conversationViewSchema,
  },
  'DELETE /v1/conversations/:id': { summary: 'Delete a conversation with its runs, files and memory' },
  'GET /v1/inbox': { summary: 'List all that waits for you', reply: inboxSchema },
  'POST /v1/inbox/:run/dismiss': { summary: 'Take a failed run out of your inbox' },
  'POST /v1/inbox/dismiss': { summary: 'Take all failed runs out of your inbox', body: dismissAllSchema },
  'GET /v1/approvals': {
    summary: 'List approvals',
    query: [...PAGE, 'run', 'status'],
    reply: listOf('approvals', approvalSchema),
  },
  'GET /v1/approvals/:approval': { summary: 'Show an approval', reply: approvalSchema },
  'POST /v1/approvals/:approval/approve': { summary: 'Approve', body: noteSchema, reply: approvalSchema },
  'POST /v1/approvals/:approval/reject': { summary: 'Reject', body: rejectionSchema, reply: approvalSchema },
  'POST /v1/approvals/:approval/request-changes': {
    summary: 'Ask for a revision',
    body: noteSchema,
    reply: approvalSchema,
  },
  'POST /v1/approvals/:approval/answer': {
    summary: 'Answer a question',
    body: answerSchema,
    reply: approvalSchema,
  },
  'GET /v1/agents': { summary: 'List agents', query: PAGE, reply: listOf('agents', agentViewSchema) },
  'POST /v1/agents': { summary: 'Create a standalone agent', body: newAgentSchema, reply: agentDetailSchema },
  'GET /v1/agents/:agent': { summary: 'Show an agent', query: ['team'], reply: agentDetailSchema },
  'PUT /v1/agents/:agent': {
    summary: 'Change an agent',
    query: ['team'],
    body: agentChangesSchema,
    reply: agentDetailSchema,
  },
  'GET /v1/agents/:agent/dependents': {
    summary: 'List what hangs on an agent',
    query: ['team'],
    reply: dependents,
  },
  'DELETE /v1/agents/:agent': { summary: 'Delete an agent', query: ['team'] },
  'POST /v1/agents/:agent/summon': {
    summary: "Have an agent's model write its context files",
    query: ['team'],
    reply: agentViewSchema,
  },
  'GET /v1/agents/:agent/files': {
    summary: "Read an agent's context files",
    query: ['team'],
    reply: listOf('files', contextFileSchema),
  },
  'GET /v1/agents/:agent/files/:name': {
    summary: 'Read a context file',
    query: ['team'],
    reply: contextFileSchema,
  },
  'PUT /v1/agents/:agent/files/:name': {
    summary: 'Write a context file',
    query: ['team'],
    body: z.strictObject({ content: text.max(50_000) }),
    reply: contextFileSchema,
  },
  'DELETE /v1/agents/:agent/files/:name': { summary: 'Delete a context file', query: ['team'] },
  'GET /v1/teams': { summary: 'List teams', query: PAGE, reply: listOf('teams', teamViewSchema) },
  'POST /v1/teams': {
    summary: 'Make a team of standalone agents',
    body: newTeamSchema,
    reply: teamDetailSchema,
  },
  'GET /v1/teams/:team': {
    summary: 'Show a team',
    reply: teamDetailSchema.extend({ definition: teamSchema.optional() }),
  },
  'PUT /v1/teams/:team': {
    summary: 'Apply a team file',
    body: teamSchema,
    reply: teamViewSchema.extend({ warnings: z.array(text) }),
  },
  'PATCH /v1/teams/:team': {
    summary: "Change a team's members or settings",
    body: teamChangesSchema,
    reply: teamDetailSchema,
  },
  'GET /v1/teams/:team/dependents': { summary: 'List what hangs on a team', reply: dependents },
  'DELETE /v1/teams/:team': { summary: 'Delete a team' },
  'GET /v1/teams/:team/memory': {
    summary: "Read a team's memory",
    query: MEMORY,
    reply: listOf('entries', memoryViewSchema).extend({ scope: z.enum(['conversation', 'team']).nullable() }),
  },
  'GET /v1/teams/:team/memory/:entry': { summary: 'Read one entry', query: MEMORY, reply: memoryViewSchema },
  'PATCH /v1/teams/:team/memory/:entry': {
    summary: 'Correct an entry',
    query: MEMORY,
    body: memoryCorrectionSchema,
    reply: memoryViewSchema,
  },
  'DELETE /v1/teams/:team/memory/:entry': { summary: "Delete an entry, or all of one run's", query: MEMORY },
  'GET /v1/providers': {
    summary: "List every team's providers",
    query: PAGE,
    reply: listOf('providers', providerViewSchema),
  },
  'GET /v1/providers/:name': { summary: 'Show a provider', query: ['team'], reply: providerViewSchema },
  'PUT /v1/providers/:name': {
    summary: 'Create or replace a provider',
    query: ['team'],
    body: providerSchema,
    reply: providerViewSchema,
  },
  'POST /v1/providers/:name/test': {
    summary: "Have one of a provider's models call a tool",
    query: ['team'],
    body: providerTestSchema,
    reply: z.object({ model: text }),
  },
  'GET /v1/provider-presets': {
    summary: 'List the providers that Convoke knows by name, and which the environment sets up',
    reply: listOf('presets', presetViewSchema),
  },
  'GET /v1/providers/:name/dependents': {
    summary: 'List what hangs on a provider',
    query: ['team'],
    reply: dependents,
  },
  'DELETE /v1/providers/:name': { summary: 'Delete a provider', query: ['team'] },
  'GET /v1/mcp-servers': {
    summary: "List every team's MCP servers",
    query: PAGE,
    reply: listOf('mcp_servers', mcpServerViewSchema),
  },
  'GET /v1/mcp-servers/:name': { summary: 'Show an MCP server', query: ['team'], reply: mcpServerViewSchema },
  'PUT /v1/mcp-servers/:name': {
    summary: 'Create or replace an MCP server',
    query: ['team'],
    body: mcpServerSchema.partial({ name: true }),
    reply: mcpServerViewSchema,
  },
  'POST /v1/mcp-servers/:name/test': {
    summary: 'Connect to an MCP server from a runner, and list its tools',
    query: ['team'],
    body: mcpTestSchema,
    reply: mcpTestResultSchema,
  },
  'GET /v1/mcp-servers/:name/dependents': {
    summary: 'List what hangs on an MCP server',
    query: ['team'],
    reply: dependents,
  },
  'DELETE /v1/mcp-servers/:name': { summary: 'Delete an MCP server', query: ['team'] },
  'GET /v1/mcp-logins': {
    summary: 'List remote MCP servers, and whether Convoke is signed in to each',
    query: PAGE,
    reply: listOf('mcp_logins', mcpLoginViewSchema),
  },
  'POST /v1/mcp-logins/lookup': {
    summary: "Show whether Convoke is signed in to a team file's MCP server",
    body: mcpServerSchema,
    reply: mcpLoginViewSchema,
  },
  'POST /v1/mcp-logins': {
    summary: 'Begin to sign in to an MCP server',
    body: mcpLoginRequestSchema,
    reply: z.object({ authorization_url: text }),
  },
  'POST /v1/mcp-logins/callback': {
    summary: 'Finish signing in to an MCP server',
    body: mcpLoginCallbackSchema,
    reply: mcpLoginViewSchema,
  },
  'DELETE /v1/mcp-logins/:id': { summary: 'Sign out of an MCP server' },
  'GET /v1/links': {
    summary: 'List who delegates to whom',
    query: PAGE,
    reply: listOf('links', linkViewSchema),
  },
  'PUT /v1/links/:team/:agent': {
    summary: 'Set how many tasks an agent takes at once',
    body: z.strictObject({ max_concurrent: agentSchema.shape.max_concurrent.unwrap() }),
    reply: linkViewSchema,
  },
  'POST /v1/apply': {
    summary: 'Apply or delete what documents describe',
    query: ['dry_run', 'delete'],
    body: z.strictObject({ documents: z.array(z.record(text, z.unknown())).min(1).max(1000) }),
    reply: appliedSchema,
  },
  'GET /v1/model': { summary: 'Show the default model, and where it is set', reply: defaultModelViewSchema },
  'PUT /v1/model': {
    summary: 'Try a model, and make it the default',
    body: defaultModelSchema,
    reply: z.object({ model: text }),
  },
  'GET /v1/skills': {
    summary: 'List skills',
    query: [...PAGE, 'query', 'bundled'],
    reply: listOf('skills', skill.extend({ pinned: z.boolean(), current: z.boolean() })),
  },
  'POST /v1/skills': {
    summary: 'Install a skill from a source, or from a ZIP sent as application/zip',
    query: ['agent', 'team'],
    body: skillNeedSchema,
    upload: true,
    reply: skill.extend({ version: text, installed_at: text }),
  },
  'GET /v1/skills/:name': {
    summary: 'Show a skill',
    query: ['version'],
    reply: skill.extend({ version: text, installed_at: text }),
  },
  'GET /v1/skills/:name/zip': { summary: 'Download a skill', query: ['version'], reply: BYTES },
  'GET /v1/skills/:name/versions': {
    summary: "List a skill's versions, and who uses each",
    reply: skillVersions,
  },
  'PUT /v1/skills/:name/pin': {
    summary: 'Pin a skill to a version, or roll it back to one',
    body: skillPinSchema,
    reply: skillVersions,
  },
  'DELETE /v1/skills/:name/pin': { summary: 'Let a skill follow its newest version again' },
  'GET /v1/skills/:name/dependents': {
    summary: 'List who uses a skill, or one version of it',
    query: ['version'],
    reply: dependents,
  },
  'DELETE /v1/skills/:name': { summary: 'Delete a skill, or one version of it', query: ['version'] },
  'GET /v1/schedule-times': {
    summary: 'Say what a cron line means, and its next times',
    query: ['cron', 'time_zone'],
    reply: z.object({ meaning: text.nullable(), time_zone: text, times: z.array(text) }),
  },
  'GET /v1/schedules': {
    summary: 'List schedules',
    query: PAGE,
    reply: listOf('schedules', scheduleViewSchema),
  },
  'GET /v1/schedules/:name': { summary: 'Show a schedule', reply: scheduleViewSchema },
  'PUT /v1/schedules/:name': {
    summary: 'Create or change a schedule',
    body: scheduleSchema.partial({ name: true }),
    reply: scheduleViewSchema,
  },
  'DELETE /v1/schedules/:name': { summary: 'Delete a schedule' },
  'GET /v1/channels': { summary: 'List channels', query: PAGE, reply: listOf('channels', channel) },
  'GET /v1/channels/:name': { summary: 'Show a channel', reply: channel },
  'GET /v1/channels/:name/dependents': { summary: 'List what hangs on a channel', reply: dependents },
  'PUT /v1/channels/:name': {
    summary: 'Create or change a channel',
    body: channelSchema.partial({ name: true }),
    reply: channel,
  },
  'DELETE /v1/channels/:name': { summary: 'Delete a channel' },
  'PUT /v1/channels/:name/binding': {
    summary: 'Move a channel to a team or an agent',
    body: bindingSchema,
    reply: channel,
  },
  'POST /v1/channels/validate': {
    summary: "Try channels' credentials",
    body: channelListSchema,
    reply: listOf('channels', z.object({ name: text, kind: text, status: text, detail: text })),
  },
  'GET /v1/pairings': {
    summary: 'List who waits to be let in',
    reply: listOf(
      'pairings',
      z.object({ code: text, channel: text, identity: text, name: text, expires_at: text }),
    ),
  },
  'POST /v1/pairings/:code/approve': { summary: 'Let someone in', body: pairingRequestSchema, reply: human },
  'DELETE /v1/pairings/:code': { summary: 'Refuse to let someone in' },
  'GET /v1/chats': {
    summary: 'List chats, the latest first',
    query: [...PAGE, 'channel', 'target'],
    reply: listOf('chats', chatViewSchema),
  },
  'POST /v1/chats/:chat/reset': { summary: 'Have everyone in a chat start afresh', reply: chatViewSchema },
  'GET /v1/deliveries': {
    summary: 'List undelivered chat messages',
    query: PAGE,
    reply: listOf('deliveries', deliverySchema),
  },
  'POST /v1/deliveries/:id/resend': { summary: 'Send one again', reply: sent },
  'DELETE /v1/deliveries/:id': { summary: 'Dismiss one' },
  'GET /v1/models': {
    summary: 'List teams as OpenAI models',
    reply: z.looseObject({ data: z.array(z.looseObject({ id: text })) }),
  },
  'GET /v1/models/:team': { summary: 'Show a team as an OpenAI model', reply: z.looseObject({ id: text }) },
  'POST /v1/chat/completions': { summary: "Ask a team through OpenAI's Chat Completions", reply: BYTES },
  'POST /v1/responses': {
    summary: "Ask a team through OpenAI's Responses API",
    body: z.looseObject({ model: text, input: z.union([text, z.array(z.looseObject({}))]) }),
    reply: BYTES,
  },
  'GET /v1/responses/:response': {
    summary: 'Show or stream one of your responses',
    query: ['stream', 'starting_after'],
    reply: BYTES,
  },
  'POST /v1/responses/:response/cancel': { summary: "Cancel a response's run", reply: BYTES },
  'POST /v1/mcp': { summary: 'Use teams as MCP tools', body: jsonRpc, reply: BYTES },
  'GET /v1/mcp': { summary: 'Learn that the MCP server has no stream of its own' },
  'GET /v1/teams/:team/.well-known/agent-card.json': {
    summary: "Read a team's A2A card",
    reply: z.looseObject({ name: text }),
  },
  'GET /v1/teams/:team/.well-known/agent.json': {
    summary: "Read a team's A2A card at its older address",
    reply: z.looseObject({ name: text }),
  },
  'POST /v1/teams/:team/a2a': { summary: 'Use a team as an A2A agent', body: jsonRpc, reply: BYTES },
  'GET /v1/me': { summary: 'Show who you are', reply: principalSchema },
  'POST /v1/sign-in-codes': {
    summary: 'Get a code that signs in to the dashboard once',
    reply: z.object({ code: text }),
  },
  'GET /v1/humans': { summary: 'List humans', reply: listOf('humans', human) },
  'POST /v1/humans': {
    summary: 'Add a human',
    body: newHumanSchema,
    reply: human.extend({ token: text.optional(), warnings: z.array(text) }),
  },
  'GET /v1/humans/:name': { summary: 'Show a human', reply: human },
  'GET /v1/humans/:name/dependents': { summary: 'List what hangs on a human', reply: dependents },
  'PATCH /v1/humans/:name': {
    summary: 'Change a human',
    body: humanChangesSchema,
    reply: human.extend({ warnings: z.array(text) }),
  },
  'DELETE /v1/humans/:name': { summary: 'Remove a human' },
  'POST /v1/humans/:name/token': { summary: "Replace a human's token", reply: human.extend({ token: text }) },
  'DELETE /v1/humans/:name/token': { summary: "End all of a human's access", reply: human },
  'POST /v1/humans/:name/restore': { summary: 'Give a revoked human their access back', reply: human },
  'POST /v1/humans/:name/sign-in-link': {
    summary: 'Get a code that signs a human in to the dashboard once',
    reply: z.object({ code: text, expires_at: text }),
  },
  'DELETE /v1/humans/:name/identities/:identity': { summary: 'End a pairing', reply: human },
  'GET /v1/sessions': {
    summary: "List your sessions, or as an administrator everyone's",
    query: ['all'],
    reply: listOf('sessions', sessionViewSchema),
  },
  'DELETE /v1/sessions/:id': { summary: "End a session of yours, or as an administrator anyone's" },
  'GET /v1/tokens': { summary: "List humans' tokens", reply: listOf('tokens', tokenViewSchema) },
  'DELETE /v1/tokens/:id': { summary: 'End a token and its sessions, and nothing else' },
  'GET /v1/sso': {
    summary: 'Show how single sign-on is set up, and whom it turned away',
    reply: ssoViewSchema,
  },
  'DELETE /v1/sso/turned-away/:id': { summary: 'Forget that someone was turned away or removed' },
  'GET /v1/audit': {
    summary: 'Read the audit trail',
    query: [...PAGE, 'by', 'action', 'subject'],
    reply: listOf('entries', auditEntrySchema),
  },
  'GET /v1/usage': {
    summary: 'Show spend by day and team',
    query: ['days'],
    reply: listOf('usage', usageRowSchema),
  },
  'GET /v1/spend': {
    summary: 'Show spend by day, team, agent, model or person',
    query: ['days', 'from', 'to', 'by'],
    reply: spendReportSchema,
  },
  'GET /v1/spend.csv': {
    summary: 'Download spend for a spreadsheet',
    query: ['days', 'from', 'to', 'by'],
    reply: 'text/csv',
  },
  'GET /v1/health': { summary: 'Probe every part of the installation', reply: healthReportSchema },
  'DELETE /v1/health/:id': { summary: "Dismiss a replica that is gone, or a provider's last failure" },
  'GET /v1/system': { summary: 'Show the health of services and queues', reply: systemViewSchema },
  'GET /v1/set-aside': {
    summary: 'List events that could not be handled',
    query: PAGE,
    reply: listOf('entries', setAsideSchema),
  },
  'POST /v1/set-aside/:id/retry': { summary: 'Offer one to its service again' },
  'DELETE /v1/set-aside/:id': { summary: 'Dismiss one' },
} as const satisfies Record<string, RouteSpec>;

/** These take no token, and are not in the OpenAPI document. */
export const OPEN_ROUTES = {
  'GET /readyz': { summary: 'Learn whether every service is ready', reply: BYTES },
  'POST /sign-in': {
    summary: 'Buy a session with a code',
    body: signInSchema,
    reply: z.object({ token: text }),
  },
  'GET /sign-in': {
    summary: 'Learn whether single sign-on is set up',
    reply: z.object({ sso: z.boolean() }),
  },
  'POST /sign-in/sso': {
    summary: 'Begin a single sign-on',
    body: ssoBeginSchema,
    reply: z.object({ authorization_url: text, attempt: text, state: text }),
  },
  'POST /sign-in/sso/finish': {
    summary: "Buy a session with the issuer's answer",
    body: ssoFinishSchema,
    reply: z.object({ token: text }),
  },
  'POST /sign-out': { summary: 'End the session that is sent as the token' },
} as const satisfies Record<string, RouteSpec>;
