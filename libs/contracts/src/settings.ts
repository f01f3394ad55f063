import * as z from 'zod';
import { agentSchema, approvalRuleSchema, teamSchema } from './team';

/** An agent's keys as a team file writes them, and its own approval rules. Context files have routes of their own. */
export const agentSettingsSchema = agentSchema
  .omit({ name: true, id: true, created_by: true, summoning: true, context_files: true })
  .extend({
    approvals: z
      .array(approvalRuleSchema.omit({ agents: true }))
      .max(200)
      .default([]),
  });
export type AgentSettings = z.infer<typeof agentSettingsSchema>;

/** A team's keys as its file writes them. Agents, providers, MCP servers and channels have routes of their own. */
export const teamSettingsSchema = teamSchema
  .omit({ name: true, id: true, created_by: true, agents: true, mcp_servers: true, channels: true })
  .extend({ models: teamSchema.shape.models.unwrap().omit({ providers: true }).prefault({}) });
export type TeamSettings = z.infer<typeof teamSettingsSchema>;

export const settingsPatchSchema = z.record(z.string(), z.unknown()).meta({
  description:
    'A JSON merge patch (RFC 7386) for the `settings` of the reply: what it leaves out stays, null clears, and a list is replaced whole',
});
export type SettingsPatch = z.infer<typeof settingsPatchSchema>;
