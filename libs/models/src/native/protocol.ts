import type { NativeReply, ToolCall, Usage } from '@convoke/contracts';
import type { Refusal } from '../refusals';
import type { ModelReply, ModelRequest } from '../request';
import type { ModelSpec } from '../spec';

/** A vendor's own API: how to ask it, and how to read what it streams. */
export interface Protocol {
  /** As messages name it. */
  title: string;
  url(baseUrl: string): string;
  headers(apiKey: string | undefined): Record<string, string>;
  /** Matches a refusal of the reasoning that was sent back, or of the field that asks for it. */
  reasoningRefused: RegExp;
  /** `complaint` is such a refusal of the last try. `prefix` is kept with the reply. */
  write(spec: ModelSpec, request: ModelRequest, complaint?: string): { body: object; prefix?: string };
  reader(): Reader;
}

export interface Reader {
  /** The text so far. */
  readonly spoken: string;
  /** Returns the error that the event reports, if it is one. */
  add(event: unknown): Refusal | undefined;
  /** Undefined until the server has said that the reply is over. */
  heard(): Heard | undefined;
}

export interface Heard {
  parts: NativeReply['parts'];
  /** One for each part that is a call, with the server's ids. */
  calls: ToolCall[];
  usage: Usage | undefined;
  finish: ModelReply['finish'];
  model: string | undefined;
}
