import type { ToolDefinition } from '@convoke/models';
import { z } from 'zod';
import type { ToolDeclaration } from './tool';

const definitions = new WeakMap<ToolDeclaration, ToolDefinition>();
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
export function definitionOf(tool: ToolDeclaration): ToolDefinition {
  let definition = definitions.get(tool);
  if (!definition) {
    const parameters = tool.jsonSchema ?? leanJsonSchema(tool.schema);
    definitions.set(tool, (definition = { name: tool.name, description: tool.description, parameters }));
  }
  return definition;
}
