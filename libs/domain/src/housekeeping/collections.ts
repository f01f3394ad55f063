import { recordKind } from '@convoke/bus';
import { z } from 'zod';

/** Where each installation that uses a blob store leaves its name. */
export const SIGNATURES = 'users';

/** `id` tells this installation from any other that has used the blob store. */
export const collections = recordKind('collection', {
  owner: 'manager',
  schema: () => z.object({ id: z.string(), at_ms: z.number() }),
});
