import { createHash } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import type { ZodType } from 'zod';
import type { ChatRequest } from './chat-protocol';

export type Call = {
  name: string;
  arguments: string;
  /** Only in the Responses API: the group of tools that it is in. */
  namespace?: string;
  /** Only in the Responses API: its arguments are free text. */
  custom?: true;
};

/** A reply, in no API's own terms. */
export interface Said {
  text: string;
  calls: Call[];
  /** Reasoning, which comes first. */
  thought?: string;
  finish?: 'length' | 'filtered';
}

/** What a reply is charged for. The input includes what was read from the cache, and written to it. */
export interface Bill {
  input: number;
  read: number;
  written: number;
  output: number;
}

/** What a server keeps between requests. */
export interface Memory {
  /** Reasoning is valid only for the account that it was done for. */
  account: string;
  cache: Set<string>;
  newId(prefix: string): string;
}

/** One model API, as a strict server speaks it. */
export interface Dialect {
  keyIn(headers: IncomingHttpHeaders): string | undefined;
  tooLong(tokens: number, contextWindow: number): object;
  /** The event by which a stream reports the server's own failure. */
  failure: object;
  /** Takes what the real server accepts beyond Convoke's own requests, and gives a request that `read` knows. */
  wider: ZodType;
  /** Throws `Refused`, or an error of zod's, for what the real server refuses. */
  read(json: unknown, headers: IncomingHttpHeaders, memory: Memory): Hearing;
}

export interface Hearing {
  /** The request as Chat Completions would put it, so that one script serves every API. */
  body: ChatRequest;
  tokens: number;
  /** The earlier reasoning that came back with it. */
  thoughts: string[];
  /** A stream is whole only with its `closing` events. */
  answer(said: Said): { events: object[]; closing: object[]; bill: Bill };
}

export class Refused extends Error {
  constructor(
    message: string,
    readonly status = 400,
  ) {
    super(message);
  }
}

export const OUTPUT_TOKENS = 20;
export const LEAST_CACHED_TOKENS = 1024;

export const tokensIn = (value: unknown): number => Math.ceil(JSON.stringify(value).length / 4);

export const digestOf = (...values: unknown[]): string =>
  createHash('sha256').update(JSON.stringify(values)).digest('base64url');

export const bearerKey: Dialect['keyIn'] = ({ authorization }) =>
  /^Bearer (.+)/.exec(authorization ?? '')?.[1];

export const inTwo = (text: string, at: number): string[] => [text.slice(0, at), text.slice(at)];
