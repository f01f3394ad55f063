import * as z from 'zod';

const ABSOLUTE_PATH = /^\/[^\p{Cc}]*$/u;
const ADDRESS = /^(?:(?:https?|ssh|git):\/\/[^\s/-]|file:\/\/\/|\w[\w.-]*@\w[\w.-]*:)[^\s\p{Cc}]*$/u;
/** An address is stored and shown as it is, so it may hold no password or token. SSH needs its user's name. */
const CREDENTIAL = /^https?:\/\/[^/]*@|^\w+:\/\/[^/]*:[^/]*@|[?#]/;
const REF = /^[^-+\s:\p{Cc}][^\s:*\p{Cc}]*$/u;

const refSchema = z.string().max(200).regex(REF, 'Enter a branch, a tag or a commit, such as main.');

/** A repository that the runner opens itself. With neither `path` nor `url`, it is the team's own. */
export const namedRepositorySchema = z
  .strictObject({
    path: z.string().max(2000).regex(ABSOLUTE_PATH, 'Enter the whole path, such as /srv/shop.').optional(),
    url: z
      .string()
      .max(2000)
      .regex(ADDRESS, 'Enter an address such as https://example.org/shop.git or git@example.org:shop.git.')
      .refine(
        (url) => !CREDENTIAL.test(url),
        "Leave the password or token out. Only a team's own repository keeps one secret.",
      )
      .optional(),
    ref: refSchema.optional(),
  })
  .refine(({ path, url }) => !path || !url, { path: ['url'], error: 'Name a folder or a URL, not both.' });
export type NamedRepository = z.infer<typeof namedRepositorySchema>;
