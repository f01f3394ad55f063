import * as z from 'zod';
import { mcpServerSchema } from './team';

const text = z.string();

/** A remote MCP server, and whether Convoke is signed in to it. */
export const mcpLoginViewSchema = z.object({
  /** The same for every entry with this name, address and OAuth client. */
  id: text,
  name: text,
  /** Without the path, which can hold a key. Null if the address cannot be looked up. */
  host: text.nullable(),
  /** The applied teams that have it. None, if it is only in a team file. */
  teams: z.array(text),
  /** `needed`: it has asked a run for a sign-in. `has_key`: its entry gives an Authorization header. */
  state: z.enum(['signed_in', 'signed_out', 'needed', 'has_key', 'invalid']),
  /** What is wrong with an `invalid` one. */
  fault: text.nullable(),
  /** Its `oauth.callback_port`. */
  callback_port: z.number().nullable(),
  signed_in_by: text.nullable(),
  signed_in_at: text.nullable(),
});
export type McpLoginView = z.infer<typeof mcpLoginViewSchema>;

/** It names a listed server by `id`, or brings a team file's entry as `server`. */
export const mcpLoginRequestSchema = z.strictObject({
  id: text.max(100).optional(),
  server: mcpServerSchema.optional(),
  redirect_uri: z.url({ protocol: /^https?$/ }).max(2000),
});
export type McpLoginRequest = z.infer<typeof mcpLoginRequestSchema>;

/** The query of the address to which the browser was sent back. */
export const mcpLoginCallbackSchema = z.strictObject({ query: text.max(20_000) });

/** How long a person has to sign in. */
export const MCP_LOGIN_PATIENCE_MS = 10 * 60_000;

export const MCP_LOGIN_STATES: Record<McpLoginView['state'], string> = {
  signed_in: 'Signed in',
  signed_out: 'Not signed in',
  needed: 'Needs a sign-in',
  has_key: 'Uses its key',
  invalid: 'Invalid',
};
