import { matchesTool } from '@convoke/domain/actors';
import { sha256 } from '@convoke/workspace';

const MAX_NAME_CHARS = 64;

/** The name under which a model calls each of a server's tools. Providers take fewer characters than MCP does. */
export function modelNames(server: string, tools: string[]): string[] {
  const plain = tools.map((tool) => `${server}__${tool.replace(/[^\w-]/g, '_')}`);
  const uses = new Map<string, number>();
  for (const name of plain) uses.set(name, (uses.get(name) ?? 0) + 1);
  return plain.map((name, index) => {
    const tool = tools[index] as string;
    const isClear = uses.get(name) === 1 || name === `${server}__${tool}`;
    return isClear && name.length <= MAX_NAME_CHARS
      ? name
      : `${name.slice(0, MAX_NAME_CHARS - 9)}_${sha256(tool).slice(0, 8)}`;
  });
}

/** Whether a grant could name a tool of this server. A server that none could is never started. */
export const concerns = (pattern: string, server: string): boolean =>
  pattern.toLowerCase().includes(`${server.toLowerCase()}__`) ||
  (/__|\*$/.test(pattern) && matchesTool([pattern.split('__')[0] || '-'], server));
