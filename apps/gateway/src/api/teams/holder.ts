import { MANAGER_TEAM } from '@convoke/contracts';
import { z } from 'zod';

/** Teams name their providers and MCP servers as they like, so a name means one only within its team. */
export const holderSchema = z.object({ team: z.string().min(1).max(100).default(MANAGER_TEAM) });
export type Holder = z.infer<typeof holderSchema>;
