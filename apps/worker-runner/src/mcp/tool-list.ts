import type { Stored } from '@convoke/bus';
import type { McpServer } from '@convoke/contracts';
import { matchesTool } from '@convoke/domain/actors';
import { z } from 'zod';
import type { McpClient } from './client';

const MAX_PAGES = 64;

export const offeredSchema = () =>
  z.object({
    name: z.string(),
    description: z.string().optional(),
    inputSchema: z.looseObject({ type: z.literal('object') }),
    annotations: z
      .looseObject({ readOnlyHint: z.boolean().optional(), idempotentHint: z.boolean().optional() })
      .optional(),
  });
export type Offered = Stored<typeof offeredSchema>;

/** The SDK's own schema refuses the whole list for one tool whose root is an `anyOf` with no `type`, or for a null. */
const pageSchema = () =>
  z.object({
    tools: z.array(
      z.object({
        name: z.string(),
        description: z.string().optional().catch(undefined),
        inputSchema: z
          .record(z.string(), z.unknown())
          .catch({})
          .transform((schema) => ({ ...schema, type: 'object' as const })),
        annotations: offeredSchema().shape.annotations.catch(undefined),
      }),
    ),
    nextCursor: z.string().nullish(),
  });

export const isOffered = (
  { include_tools: included, exclude_tools: excluded = [] }: McpServer,
  tool: string,
): boolean => (!included || matchesTool(included, tool)) && !matchesTool(excluded, tool);

export async function listTools(client: McpClient, timeout: number): Promise<Offered[]> {
  if (!client.getServerCapabilities()?.tools) return [];
  const [schema, tools] = [pageSchema(), new Map<string, Offered>()];
  let cursor: string | undefined;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const request = { method: 'tools/list', ...(cursor && { params: { cursor } }) };
    const page = await client.request(request, schema, { timeout });
    const isNew = page.tools.some(({ name }) => !tools.has(name));
    for (const tool of page.tools) tools.set(tool.name, tool);
    if (!page.nextCursor || (page.nextCursor === cursor && !isNew)) return [...tools.values()];
    cursor = page.nextCursor;
  }
  throw new Error(`its list has more than ${MAX_PAGES} pages`);
}
