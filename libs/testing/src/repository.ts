import { execa } from 'execa';
import { cleanEnv, tempFolder } from './environment';

/** A real repository, with these files in one commit on `main`. */
export async function tempRepository(files: Record<string, string | Buffer>) {
  const folder = tempFolder(files);
  const env = { ...cleanEnv(), GIT_CONFIG_GLOBAL: '/dev/null' };
  const git = async (...args: string[]) =>
    (
      await execa('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.org', ...args], {
        cwd: folder,
        env,
        extendEnv: false,
      })
    ).stdout;
  const commit = async () =>
    void (await git('add', '--all'), await git('commit', '--quiet', '--message', 'Add files'));
  await git('init', '--quiet', '--initial-branch=main');
  await commit();
  return { folder, git, commit };
}
