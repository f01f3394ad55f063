import type { ModelSpec } from '@convoke/models';

export interface LaunchOptions {
  /** What `installPreset` returned. */
  folder: string;
  /** Writable, in the sandbox. */
  home: string;
  /** The model proxy, without `/v1`. */
  proxyUrl: string;
  token: string;
  spec: ModelSpec;
  runsCommands: boolean;
  commandTimeoutMs: number;
  /** The stdio MCP server named `convoke`. */
  bridge?: { command: string; args: string[]; env?: Record<string, string> };
}

export interface Launch {
  command: string;
  args: string[];
  env: Record<string, string>;
  /** `_meta` of session/new. */
  sessionMeta?: Record<string, unknown>;
  /** For session/set_mode, if it needs one. */
  mode?: string;
  /** The bridge is in its settings already, and session/new must not name it again. */
  hasBridge?: boolean;
}

/** How to start one agent. */
export interface Settings extends Launch {
  /** Written before it starts, by absolute path. */
  files: Record<string, string>;
}

/** The longest delay that a JavaScript timer takes, about 24 days. A human may be slow, and the agent is frozen meanwhile. */
export const LONGEST_WAIT_MS = 2 ** 31 - 1;
