import { recordKind } from '@convoke/bus';

/** Where each installation that uses a blob store leaves its name. */
export const SIGNATURES = 'users';

/** `id` tells this installation from any other that has used the blob store. */
export const collections = recordKind<{ id: string; at_ms: number }>('collection');
