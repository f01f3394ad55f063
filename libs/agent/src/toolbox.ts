import { Problem } from '@convoke/contracts';
import { matchesTool } from '@convoke/state';
import type { Files } from '@convoke/workspace';
import { z } from 'zod';
import { boardTools } from './board-tools';
import { readTools, writeTools } from './file-tools';
import { planTools } from './plans';
import { rosterOf } from './prompt';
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

const MAX_NAMES_IN_SCHEMA = 20;

/** A small model makes up names, unless its server can hold it to a list. A lead who can spawn has no fixed list. */
function withRoster(tool: Tool, identity: Identity): Tool {
  if (tool.name !== 'delegate' || identity.actor.kind !== 'lead' || identity.team.teammates) return tool;
  const names = rosterOf(identity).map(({ name }) => name);
  if (names.length === 0 || names.length > MAX_NAMES_IN_SCHEMA) return tool;
  const { parameters } = definitionOf(tool);
  const properties = { ...(parameters.properties as object), agent: { type: 'string', enum: names } };
  return { ...tool, jsonSchema: { ...parameters, properties } };
}

/** In a fixed order, like the prompt. */
export function toolsOf(identity: Identity, granted: Tool[]): Tool[] {
  const own = [
    ...(identity.actor.skills.length > 0 ? [loadSkill] : []),
    ...readTools,
    ...(identity.actor.kind === 'worker' ? writeTools : []),
    ...granted,
  ];
  const board = [
    ...boardTools(identity).map((tool) => withRoster(tool, identity)),
    ...teammateTools(identity),
  ];
  // Small models reach for what they see first.
  const tools = identity.actor.kind === 'worker' ? [...own, ...board] : [...board, ...own];
  const { only_tools: only = [] } = identity.agent;
  const kept = ({ name, alias = name }: Tool) =>
    only.length === 0 || [name, alias].some((each) => matchesTool(only, each));
  return [...planTools(identity), ...[...tools, askHuman].filter(kept)];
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
