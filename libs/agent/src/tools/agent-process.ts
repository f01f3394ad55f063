import type { ServerResponse } from 'node:http';
import type { ModelSpec, ToolDefinition, WireRequest } from '@convoke/models';
import type { ToolContext, ToolResult } from './tool';

/** A call that the agent has made to the model proxy. Its response has not begun. */
export interface ModelCallRequest {
  type: 'model';
  wire: WireRequest;
  response: ServerResponse;
}

export interface WantedCall {
  name: string;
  arguments: Record<string, unknown>;
}

/** The agent asks to run a command or to change files itself. */
export interface PermissionRequest {
  type: 'permission';
  calls: WantedCall[];
  answer(allowed: boolean): void;
  /** What the agent has reported of the call's end, once it has. */
  outcome(): { failed: boolean; output: string } | undefined;
}

/** The agent calls one of Convoke's tools, through the bridge. */
export interface BridgeRequest {
  type: 'bridge';
  calls: [WantedCall];
  answer(output: string): void;
}

export type AgentRequest = ModelCallRequest | PermissionRequest | BridgeRequest;

/** `hasCommits` says that `record` would move a branch. */
export type CollectedChanges = ToolResult & { hasCommits?: boolean };

/** An outside agent in its sandbox. It gets nothing from outside but through `requests`, which its driver serves. */
export interface AgentProcess {
  readonly id: string;
  /** The oldest first. One leaves when it is answered, or when the agent gives it up. */
  readonly requests: readonly AgentRequest[];
  /** Set from the end of a prompt until the next. `text` is what it wrote after its last tool call. */
  readonly reply: { text: string; stopReason: string } | undefined;
  /** Why it can do no more, as the end of a sentence about it. Its files can still be collected. */
  readonly failure: string | undefined;
  /** Its sandbox is gone, through no fault of its own. */
  readonly isClosed: boolean;
  /** By its own report, a tool call is under way. */
  readonly isBusy: boolean;
  /** Grows whenever there is a new reason to look at its files. */
  readonly fileMark: number;
  /** Resolves when any of the above may have changed, or after this time. */
  changed(withinMs: number): Promise<void>;
  prompt(text: string): void;
  /** Ends the open prompt, and with it all requests. False if the agent does not heed that. */
  cancel(): Promise<boolean>;
  /** Logs what it has reported so far, and returns what it has written since this was last called. */
  takeWords(): Promise<string>;
  /** Brings its folder up to date, does `work`, and returns all that has changed there. */
  collect(context: ToolContext, work?: () => Promise<ToolResult>): Promise<CollectedChanges>;
  /** The commits that were last collected are not kept. */
  discardCommits(): void;
  /** Ends all its processes. */
  fail(why: string): void;
  /** Freezes it while nobody serves it, and closes it if that lasts. */
  hold(): void;
  resume(): Promise<void>;
  close(): Promise<void>;
}

export interface AgentStart {
  spec: ModelSpec;
  /** What the bridge offers. */
  tools: ToolDefinition[];
  /** The parent of its spans. */
  traceparent: string;
}

/** The outside agents that one service has running. */
export interface AgentProcesses {
  /** Replaces any that the actor has here. Throws a problem if it cannot be installed. */
  start(context: ToolContext, options: AgentStart): Promise<AgentProcess>;
  find(id: string): AgentProcess | undefined;
}
