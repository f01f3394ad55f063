import * as z from 'zod';

/** The built-in team. Its members depend on the request; an applied team of this name takes its place. */
export const AUTO_TEAM = 'auto';

export const PROFILES = ['software', 'research', 'incident', 'content', 'assistant'] as const;
export type Profile = (typeof PROFILES)[number];

/** `auto` has each request's words decide. */
export const profileChoiceSchema = z.enum(['auto', ...PROFILES]);
export type ProfileChoice = z.infer<typeof profileChoiceSchema>;
