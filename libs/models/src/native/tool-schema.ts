type Schema = Record<string, unknown>;

/**
 * Both APIs refuse a choice at the top of a tool's schema, which MCP servers do write. The model is shown the
 * fields of every branch; the tool still checks its own arguments.
 */
export function flatSchema({ anyOf, oneOf, allOf, ...schema }: Schema): Schema & { type: 'object' } {
  const branches = [anyOf, oneOf, allOf, schema].flat() as (Schema | null | undefined)[];
  const properties = branches.flatMap((branch) => Object.entries(branch?.properties ?? {}));
  return { ...schema, type: 'object', properties: Object.fromEntries(properties) };
}
