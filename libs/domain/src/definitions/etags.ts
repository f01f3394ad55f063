import { Problem } from '@convoke/contracts';
import { sha256 } from '@convoke/workspace';

const TAG_CHARS = 20;

/** Made from the content and not from a version alone, since a promoted replica can hand a number out twice. */
export const etagOf = (value: unknown): string => `"${sha256(JSON.stringify(value)).slice(0, TAG_CHARS)}"`;

export const etagOfDefaultModel = ({
  manager,
}: {
  manager: { definition: { models: { default_model?: string } } };
}): string => etagOf([manager.definition.models.default_model]);

/** Stands for `If-None-Match: *`, where an If-Match would: the write may only create. */
export const ONLY_IF_NEW = 'new';

/** Refuses a write whose If-Match names another state than the present one. Without a tag, the thing does not exist. */
export function refuseStale(ifMatch: string | undefined, etag: string | undefined, subject: string): void {
  if (ifMatch === undefined || (ifMatch === ONLY_IF_NEW && etag === undefined)) return;
  if (ifMatch === ONLY_IF_NEW)
    throw new Problem('stale', `${subject} exists already. Choose another name.`, { field: 'name' });
  // A proxy that compresses a reply marks its tag as weak.
  const tags = ifMatch.split(',').map((each) => each.trim().replace(/^W\//, ''));
  if (etag !== undefined && (tags.includes('*') || tags.includes(etag))) return;
  throw new Problem(
    'stale',
    etag === undefined
      ? `${subject} has been deleted since you read it.`
      : `${subject} has changed since you read it. Read it again, and make your change to what is there now.`,
  );
}
