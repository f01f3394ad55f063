import * as z from 'zod';
import { agentChangesSchema, teamChangesSchema, type Applied } from './admin';
import { raisedCapSchema } from './causes';
import { bindingSchema, channelSchema } from './channel';
import {
  ACP_PRESETS,
  agentSchema,
  contextFileNameSchema,
  mcpServerSchema,
  providerSchema,
  teamSchema,
} from './team';

const text = z.string();

/** Another system's resource, which says all there is of these fields. Addresses are sealed. */
const workerDescriptionSchema = z.object({
  /** With no `provider`, it may be a bare name. */
  model: text.optional(),
  provider: text.optional(),
  /** Used only if the agent has none. */
  goal: text,
  context_files: z.record(text, text),
  required_skills: z.array(text),
  mcp_servers: z.array(
    z.object({ name: text, url: text.optional(), transport: mcpServerSchema.shape.transport }),
  ),
  state: z.enum(['running', 'stopped']),
  runtime: z.enum(ACP_PRESETS).optional(),
});
export type WorkerDescription = z.infer<typeof workerDescriptionSchema>;

const edit = <Name extends string, Shape extends z.ZodRawShape>(name: Name, shape: Shape) =>
  z.object({
    edit: z.literal(name),
    /** An If-Match header, for the thing that the edit names. */
    if_match: text.optional(),
    /** Put before the edit's refusal, such as "Document 2". */
    source: text.optional(),
    ...shape,
  });

const ofAgent = { agent: text, team: text.optional() };

/** One thing that someone wants of the definitions. Its credentials are sealed. */
export const definitionEditSchema = z.discriminatedUnion('edit', [
  /** A `whole` document was fetched and edited, so what it leaves out is meant to go, whoever defined that. */
  edit('apply_team', { team: teamSchema, whole: z.boolean() }),
  edit('create_team', { team: text, changes: teamChangesSchema }),
  edit('change_team', { team: text, changes: teamChangesSchema }),
  /** Creates or changes it, and leaves it with exactly these members. */
  edit('describe_team', { team: text, changes: teamChangesSchema }),
  edit('add_member', { team: text, agent: text }),
  edit('remove_member', { team: text, agent: text }),
  edit('delete_team', { team: text }),
  edit('create_agent', { agent: text, changes: agentChangesSchema }),
  edit('change_agent', { ...ofAgent, changes: agentChangesSchema }),
  /** A null `agent` is the Manager. With `quiet`, what it takes away is meant. */
  edit('describe_agent', {
    agent: text.nullable(),
    description: workerDescriptionSchema,
    quiet: z.boolean(),
  }),
  edit('summon_agent', ofAgent),
  edit('delete_agent', ofAgent),
  edit('write_context_file', { ...ofAgent, name: contextFileNameSchema, content: text.nullable() }),
  edit('set_link', { team: text, to: text, max_concurrent: agentSchema.shape.max_concurrent }),
  edit('raise_cap', { cap: raisedCapSchema }),
  edit('set_default_model', { model: text }),
  edit('put_provider', { team: text, name: text, provider: providerSchema }),
  edit('delete_provider', { team: text, name: text }),
  edit('put_mcp_server', { team: text, server: mcpServerSchema }),
  edit('delete_mcp_server', { team: text, name: text }),
  edit('put_channel', { channel: channelSchema }),
  edit('delete_channel', { name: text }),
  /** `match` is a channel's name, or unless `by_name` a kind. With no team or agent, they go back to their file's team, or else the Manager. */
  edit('bind_channels', { match: text, by_name: z.boolean().optional(), ...bindingSchema.shape }),
]);
export type DefinitionEdit = z.infer<typeof definitionEditSchema>;
export type EditOf<Name extends DefinitionEdit['edit']> = DefinitionEdit & { edit: Name };

/** The manager's answer to a change. Only with `report` does it hold more than warnings. */
export type EditReport = Applied;

export const definitionChangeSchema = z.discriminatedUnion('action', [
  /** All of the edits or none. A `report` is answered with the differences, and a `dry_run` stores nothing. */
  z.object({
    action: z.literal('edit'),
    edits: z.array(definitionEditSchema),
    audit: z.object({ action: text, subject: text, detail: z.record(text, z.unknown()).optional() }),
    report: z.boolean().optional(),
    dry_run: z.boolean().optional(),
  }),
  /** These two are the Manager's, and replace nothing. `creator` is the Manager that asks, unless it is the applied one. */
  z.object({ action: z.literal('create_team'), team: teamSchema, creator: teamSchema.optional() }),
  z.object({ action: z.literal('create_worker'), worker: agentSchema, creator: teamSchema.optional() }),
  z.object({ action: z.literal('assign_skill'), agent: text, team: text.optional(), skill: text }),
  /** Only format 1 wrote this, and a stream may still hold one. A null `team` is deleted. */
  z.object({
    action: z.literal('replace'),
    teams: z.array(z.object({ name: text, before: text, team: teamSchema.nullable() })),
    audit: z.object({ action: text, subject: text }),
  }),
]);
export type DefinitionChange = z.infer<typeof definitionChangeSchema>;

/** A team by its name and its `uid`, or with `worker` one of the Manager's standalone agents. */
export const deletedSchema = z.object({ team: text, uid: text.optional(), worker: text.optional() });
export type Deleted = z.infer<typeof deletedSchema>;
