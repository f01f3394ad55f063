import { messageOf, Problem } from '@convoke/contracts';
import { Git } from './command';
import { inScratchFolder } from './exchange';
import { HISTORY_LIMITS } from './history';
import { packRepository, type RepositoryPack } from './packing';
import { NOT_SHA_1, openSource } from './source';

const START = 'refs/convoke/start';
/** A server cannot be asked for so many bytes, so history is fetched in steps until there is enough. */
const DEPTHS = [16, 128, 1024, HISTORY_LIMITS.commits];
const DEEPENING_TIMEOUT_MS = 20_000;

async function storedBytes(git: Git): Promise<number> {
  const sizes = (await git.text(['count-objects', '-v'])).matchAll(/^size(?:-pack)?: (\d+)$/gm);
  return [...sizes].reduce((sum, [, kib]) => sum + Number(kib) * 1024, 0);
}

/** Packs one ref of `url` as `packRepository` does. Submodules and LFS content lie at other addresses, and are not fetched. */
export function packRemote(url: string, ref: string, env: NodeJS.ProcessEnv): Promise<RepositoryPack> {
  return inScratchFolder(async (folder) => {
    const git = new Git(folder, env);
    // With a ref to store it under, git also brings the tags of what it fetches.
    const fetch = (depth: number, timeoutMs?: number) =>
      git.run(['fetch', '--quiet', `--depth=${depth}`, '--', url, `+${ref}:${START}`], { timeoutMs });
    await git.run(['init', '--quiet', '--bare', '--template=']);
    await fetch(1).catch((error: unknown) => {
      throw messageOf(error).includes('mismatched algorithms') ? new Problem('invalid', NOT_SHA_1) : error;
    });
    const filesBytes = await storedBytes(git);
    for (const depth of DEPTHS) {
      if (
        (await git.text(['rev-parse', '--is-shallow-repository'])) === 'false' ||
        Number(await git.text(['rev-list', '--count', START])) >= HISTORY_LIMITS.commits ||
        (await storedBytes(git)) - filesBytes >= HISTORY_LIMITS.bytes
      )
        break;
      try {
        await fetch(depth, DEEPENING_TIMEOUT_MS);
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        // The run can do with less history, and says that it is cut.
        break;
      }
    }
    return packRepository(await openSource(git, START));
  });
}
