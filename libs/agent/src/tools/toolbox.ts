import { Problem } from '@convoke/contracts';
import type { Files } from '@convoke/workspace';
import type { AgentProcesses } from './agent-process';
import type { Identity, SandboxFiles, Tool, ToolContext } from './tool';

/** What one service adds to the tools that every agent of its kind has. */
export class Toolbox {
  /** Undefined in a service that runs no outside agents. */
  readonly agents: AgentProcesses | undefined;

  /** The catalogue's tools that this service runs, and any that come from elsewhere. Each is offered as it is declared. */
  toolsFor(_identity: Identity): Tool[] | Promise<Tool[]> {
    return [];
  }

  /**
   * For the briefing of an agent that runs commands: the system, the tools on its PATH, what `setup` did, and the
   * limits on commands. It can take as long as `setup` does. `brief` is for a model with a small context.
   */
  describeSandbox(_context: ToolContext, _options: { brief: boolean }): Promise<string | undefined> {
    return Promise.resolve(undefined);
  }

  /** Undefined for an agent that has no sandbox. */
  sandboxFiles(_context: ToolContext): Promise<SandboxFiles | undefined> {
    return Promise.resolve(undefined);
  }

  /** Runs a task's check on a disposable copy of `files`. */
  check(
    _command: string,
    _files: Files,
    _context: ToolContext,
  ): Promise<{ passed: boolean; output: string }> {
    throw new Problem('invalid', 'Only workers can run a check.');
  }

  /** Brings the commits of `actor.brings` into a teammate's worktree. Returns what it must be told. */
  bringIn(_context: ToolContext): Promise<string> {
    throw new Problem('invalid', 'Only workers have a worktree.');
  }

  /** Commits a teammate's worktree. Returns why it cannot be, if it cannot. */
  commitWork(_message: string, _context: ToolContext): Promise<string | undefined> {
    throw new Problem('invalid', 'Only workers have a worktree.');
  }
}
