import { Problem } from '@convoke/contracts';
import type { Files } from '@convoke/workspace';
import { z } from 'zod';
import { boardTools } from './board-tools';
import { readTools, writeTools } from './file-tools';
import { planTools } from './plans';
import { loadSkill } from './skills';
import { teammateTools } from './teammate-tools';
import { defineTool, type Identity, type Tool, type ToolContext } from './tool';

/** What one service adds to the tools that every agent of its kind has. */
export class Toolbox {
  toolsFor(_identity: Identity): Tool[] | Promise<Tool[]> {
    return [];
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

const askHuman = defineTool({
  name: 'ask_human',
  description: 'Ask the human a question that you cannot settle yourself, and wait for the answer.',
  schema: z.object({ question: z.string().trim().min(1) }),
  effect: 'read',
  repeatable: true,
  asks: ({ question }) => ({ kind: 'question', arguments: { question } }),
  run: (_, { note }) => Promise.resolve({ output: `The human answered: ${note}` }),
});

/** In a fixed order, like the prompt. */
export function toolsOf(identity: Identity, granted: Tool[]): Tool[] {
  const own = [
    ...(identity.actor.skills.length > 0 ? [loadSkill] : []),
    ...readTools,
    ...(identity.actor.kind === 'worker' ? writeTools : []),
    ...granted,
  ];
  const board = [...boardTools(identity), ...teammateTools(identity)];
  // Small models reach for what they see first.
  const tools = identity.actor.kind === 'worker' ? [...own, ...board] : [...board, ...own];
  return [...planTools(identity), ...tools, askHuman];
}

const definitions = new WeakMap<
  Tool,
  { name: string; description: string; parameters: Record<string, unknown> }
>();

/** Bounds are checked at the gate. Spelled out for the model, they would only fill its context. */
const BOUNDS = ['$schema', 'minLength', 'maxLength', 'maxItems', 'minimum', 'maximum', 'exclusiveMinimum'];

/** A tool as the model sees it. */
export function definitionOf(tool: Tool) {
  let definition = definitions.get(tool);
  if (!definition) {
    const lean = (key: string, value: unknown) => (BOUNDS.includes(key) ? undefined : value);
    const parameters =
      tool.jsonSchema ??
      (JSON.parse(JSON.stringify(z.toJSONSchema(tool.schema, { io: 'input' }), lean)) as Record<
        string,
        unknown
      >);
    definitions.set(tool, (definition = { name: tool.name, description: tool.description, parameters }));
  }
  return definition;
}
