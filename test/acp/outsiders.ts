import { packagePath } from '@convoke/host';
import { runner, teamOf } from '../support/stack';

const PROGRAM = packagePath('test/acp/own-agent.mjs');

/** What a play can do. It runs in the sandbox, so it can use nothing else of its test. */
export interface Kit {
  prompt: string;
  /** How many prompts this process has had before. */
  turn: number;
  cancelled: Promise<undefined>;
  update: (update: object) => void;
  /** Runs a command without asking. */
  sh: (script: string) => string;
  /** Asks first. Gives the command's output, or the answer if that is no. */
  run: (command: string) => Promise<string>;
  /** Unless `act` gives an output, the call's end is never reported. */
  ask: (toolCall: object, act: () => string | undefined) => Promise<string>;
  /** The reply's text, or the status and body of a refusal. */
  model: (text: string, fields?: object) => Promise<string>;
  tool: (name: string, args: object) => Promise<string>;
  giveUpFirstTool: () => Promise<void>;
}

/** What it returns is the agent's reply. */
export type Play = (kit: Kit) => Promise<string | undefined> | string | undefined;

export const outsider = (name: string, play: Play, fields: object = {}) =>
  runner(name, { acp: { command: process.execPath, args: [PROGRAM, play.toString()] }, ...fields });

export const teamWith = (
  agents: (string | object)[],
  { sandbox = {}, ...rest }: Record<string, object | string> = {},
) => teamOf(agents, { sandbox: { mounts: [PROGRAM], ...(sandbox as object) }, ...rest });
