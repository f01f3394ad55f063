import type { IncomingHttpHeaders } from 'node:http';
import type { ModelReply } from '../request';
import type { ModelSpec } from '../spec';
import type { Body } from '../wire';

/** What the relay must know of an API, beyond what Convoke's own calls do. */
export interface Dialect {
  /** The fields of a request that are passed on as they are. Any that is not named here or in `admit` is dropped. */
  fields: string[];
  /** The field that holds the conversation. */
  conversation: string;
  /** The types of item and of content that a conversation may hold. */
  contentTypes: Set<string>;
  /** Whether the client runs the tool. The provider would run any other, outside the sandbox and at its own price. */
  isClientTool(tool: Body): boolean;
  /** The fields that are passed on in part. Throws a problem if the request cannot be served without the rest. */
  admit(sent: Body): Body;
  listHeaders?(sent: IncomingHttpHeaders): Record<string, string>;
  /** The body for the provider, from what was admitted and the provider's options. */
  write(body: Body, spec: ModelSpec, maxOutputTokens: number): Body;
  /** The body to send instead, if the provider's complaint has a remedy. */
  remedy?(body: Body, complaint: string): Body | undefined;
  /** The part of an event that tells of usage, of the end or of an error. It holds none of the output. */
  accountOf(event: Body): Body | undefined;
  /** How many characters of output an event holds. Undefined if it is no part of the output. */
  outputIn(event: Body): number | undefined;
  /** Puts events together as the reply to a client that wants no stream. */
  assemble(events: Body[], spec: ModelSpec): Body;
  /** A scripted reply, as the API streams it. */
  eventsOf(reply: ModelReply, id: string): Body[];
  /** The event that ends a stream with an error. */
  errorEvent(error: Body): Body;
}
