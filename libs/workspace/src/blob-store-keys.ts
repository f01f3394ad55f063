import { randomUUID } from 'node:crypto';

/** Ends the name of a retired blob. It stays beside its key, so that it goes when its prefix does. */
export const RETIRED = '.retired';

/** Where a reader looks, in order. A blob may be reinstated between the first two looks. */
export const placesOf = (key: string): string[] => [key, key + RETIRED, key];

/** A name for what is still being written. No list shows it. */
export const draftOf = (key: string): string => `${key}.${randomUUID()}`;

export const isDraft = (name: string): boolean => /\.[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(name);
