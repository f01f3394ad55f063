import type { ToolDefinition } from '@convoke/models';
import { matchesTool } from '@convoke/domain/actors';
import { z } from 'zod';
import { boardTools } from './board';
import { rosterOf } from '../context/prompt';
import { planTools } from '../loop/plans';
import { loadSkill } from './skills';
import { teammateTools } from './teammates';
import { defineTool, type Identity, type Tool } from './tool';
import type { Services } from '../loop/turn';
import { showDiff } from './diff';
import { readTools, writeTools } from './files';
import { memoryTools } from './memory';
import { updateTodos } from './todos';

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
export function toolsOf(
  identity: Identity & { services: Pick<Services, 'secrets'> },
  granted: Tool[],
): Tool[] {
  const redact = (text: string) => identity.services.secrets.redact(text);
  const own = [
    ...(identity.actor.skills.length > 0 ? [loadSkill] : []),
    ...readTools,
    ...(identity.actor.kind === 'worker' ? writeTools : []),
    ...granted,
    showDiff,
  ];
  const board = [
    ...boardTools(identity).map((tool) => withRoster(tool, identity)),
    ...teammateTools(identity),
  ];
  const notes = [
    ...(identity.actor.kind === 'reviewer' ? [] : [updateTodos(redact)]),
    ...memoryTools(identity, redact),
  ];
  // Small models reach for what they see first.
  const tools = identity.actor.kind === 'worker' ? [...own, ...board] : [...board, ...own];
  const { only_tools: only = [] } = identity.agent;
  const kept = ({ name, alias = name }: Tool) =>
    only.length === 0 || [name, alias].some((each) => matchesTool(only, each));
  return [...planTools(identity), ...[...tools, ...notes, askHuman].filter(kept)];
}

const definitions = new WeakMap<Tool, ToolDefinition>();
/** Some tools are made anew for each turn, round a schema that is not. */
const jsonSchemas = new WeakMap<z.ZodType, ToolDefinition['parameters']>();

/** Bounds are checked at the gate. Spelled out for the model, they would only fill its context. */
const BOUNDS = ['$schema', 'minLength', 'maxLength', 'maxItems', 'minimum', 'maximum', 'exclusiveMinimum'];

function leanJsonSchema(schema: z.ZodType): ToolDefinition['parameters'] {
  let found = jsonSchemas.get(schema);
  if (!found) {
    const lean = (key: string, value: unknown) => (BOUNDS.includes(key) ? undefined : value);
    const json = JSON.stringify(z.toJSONSchema(schema, { io: 'input' }), lean);
    jsonSchemas.set(schema, (found = JSON.parse(json) as ToolDefinition['parameters']));
  }
  return found;
}

/** A tool as the model sees it. */
export function definitionOf(tool: Tool): ToolDefinition {
  let definition = definitions.get(tool);
  if (!definition) {
    const parameters = tool.jsonSchema ?? leanJsonSchema(tool.schema);
    definitions.set(tool, (definition = { name: tool.name, description: tool.description, parameters }));
  }
  return definition;
}
