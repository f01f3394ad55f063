import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { cleanEnv, tempFolder } from './environment';

type Contents = Record<string, string | Buffer>;

const SETTINGS = ['user.name=Test', 'user.email=test@example.org', 'protocol.file.allow=always'];

/** Runs git in a folder, with none of the settings of whoever runs the tests. */
export function repositoryAt(folder: string) {
  const env = { ...cleanEnv(), GIT_CONFIG_GLOBAL: '/dev/null' };
  const git = async (...args: string[]) =>
    (
      await execa('git', [...SETTINGS.flatMap((each) => ['-c', each]), ...args], {
        cwd: folder,
        env,
        extendEnv: false,
      })
    ).stdout;
  const write = (files: Contents) => {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), content);
    }
  };
  const commit = async (files: Contents = {}, message = 'Add files') => {
    write(files);
    await git('add', '--all');
    await git('commit', '--quiet', '--message', message);
  };
  const clone = async (...flags: string[]) => {
    const copy = tempFolder();
    await git('clone', '--quiet', ...flags, `file://${folder}`, copy);
    return copy;
  };
  /** Puts content where git-lfs keeps it, and returns its pointer. */
  const storeInLfs = (content: string) => {
    const sha = createHash('sha256').update(content).digest('hex');
    write({ [`.git/lfs/objects/${sha.slice(0, 2)}/${sha.slice(2, 4)}/${sha}`]: content });
    return `version https://git-lfs.github.com/spec/v1\noid sha256:${sha}\nsize ${Buffer.byteLength(content)}\n`;
  };
  return { folder, git, write, commit, clone, storeInLfs };
}

/** A real repository, with these files in one commit on `main`. */
export async function tempRepository(files: Contents) {
  const repository = repositoryAt(tempFolder(files));
  await repository.git('init', '--quiet', '--initial-branch=main');
  await repository.commit();
  return repository;
}
