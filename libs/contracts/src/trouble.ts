import * as z from 'zod';
import { Problem } from './problem';

/** Trouble that can pass. It makes a run wait, and never fail. */
export const TROUBLE_KINDS = ['outage', 'rate_limit', 'key', 'credit', 'storage'] as const;
export type TroubleKind = (typeof TROUBLE_KINDS)[number];

export const isTrouble = ({ kind }: { kind: string }): boolean =>
  (TROUBLE_KINDS as readonly string[]).includes(kind);

/** How the notice of a trouble ends. */
export const KEEPS_TRYING = 'The run keeps trying, and goes on by itself.';

/** How long a caller that nobody watches is held while trouble stops all of its run. */
export const DEFAULT_MAX_WAIT = '2m';

/** What a person must see to. `name` is a model's, an MCP server's or a remote agent's. */
export const troubleSourceSchema = z.object({
  kind: z.enum(['model', 'mcp_server', 'mcp_login', 'remote_agent']),
  name: z.string(),
});

export const troubleSchema = z.object({
  kind: z.enum(TROUBLE_KINDS),
  /** What has it: a model, a remote agent, a store. People hear once of each kind and subject. */
  subject: z.string(),
  source: troubleSourceSchema.optional(),
  /** The cause, and what a person can do about it. */
  reason: z.string(),
  /** The wait that the other side asked for. */
  retryAfterMs: z.number().optional(),
});
export type Trouble = z.infer<typeof troubleSchema>;

/** Thrown by a tool whose call certainly had no effect. Its actor waits, and then makes the call again. */
export class TroubledCall extends Problem {
  constructor(
    /** Null for the runtime's own request, such as for a server's tools. */
    readonly callId: string | null,
    readonly trouble: Trouble,
  ) {
    super('unavailable', trouble.reason);
  }
}
