import type { RequestOptions } from '@convoke/sdk';

/** For a `PUT` that creates: it is refused, at the field `name`, if someone has taken the name. */
export const IF_NEW: RequestOptions = { headers: { 'If-None-Match': '*' } };
