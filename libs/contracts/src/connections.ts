import * as z from 'zod';
import { mcpServerSchema, providerSchema } from './team';

const text = z.string();

/** `model` is the name on the wire. With `provider`, that is tried in place of the stored one, and is not stored. */
export const providerTestSchema = z.strictObject({
  model: text.trim().min(1).max(200),
  provider: providerSchema.optional(),
});

export const defaultModelViewSchema = z.object({
  /** Null if only the scripted model is to be had. */
  model: text.nullable(),
  /** `file` is the Manager's team file, and `team` the lead of another team, whose model stands in. */
  origin: z.enum(['api', 'file', 'environment', 'team']).nullable(),
  etag: text,
});
export type DefaultModelView = z.infer<typeof defaultModelViewSchema>;

/** A provider that Convoke knows by name. */
export const presetViewSchema = z.object({
  name: text,
  base_url: text,
  /** Those of its variables that are set where the services run. Their values are never shown. */
  variables: z.array(text),
});
export type PresetView = z.infer<typeof presetViewSchema>;

/** With `server`, that is tried in place of the stored one, and is not stored. */
export const mcpTestSchema = z.strictObject({ server: mcpServerSchema.partial({ name: true }).optional() });

export const mcpTestResultSchema = z.object({
  /** It answered, and lists its tools only after a sign-in. */
  needs_sign_in: z.boolean(),
  tools: z.array(
    z.object({
      name: text,
      /** The name by which an agent is granted it. Null if `include_tools` or `exclude_tools` leaves it out. */
      grant: text.nullable(),
      description: text,
    }),
  ),
});
export type McpTestResult = z.infer<typeof mcpTestResultSchema>;

/** How long a test waits for a server's handshake, and then for its tools. */
export const MCP_TEST_MS = 45_000;
