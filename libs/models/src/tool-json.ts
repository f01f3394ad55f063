export interface ToolDefinition {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
}

const known = new WeakMap<ToolDefinition, { text: string; bytes: number }>();

/** Tools are most of a short request, and the same in every call, so each is written out once. */
export function toolJson(tool: ToolDefinition): { text: string; bytes: number } {
  let json = known.get(tool);
  if (!json) {
    const text = JSON.stringify(tool);
    known.set(tool, (json = { text, bytes: Buffer.byteLength(text) }));
  }
  return json;
}
