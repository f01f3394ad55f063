import type { Git } from '@convoke/git';
import type { BlobStore } from '@convoke/workspace';

/** The two places between which a run's files move: its repository, and the blob store. */
export interface Store {
  git: Git;
  blobs: BlobStore;
  prefix: string;
  /** The blob with each LFS file's content, by the id of its pointer. */
  lfs: Map<string, string>;
}
