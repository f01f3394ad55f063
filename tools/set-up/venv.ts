import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { cacheFolder } from '@convoke/host';
import { execa } from 'execa';

/** Installs a package from PyPI into Convoke's cache, and returns the folder of its programs. */
export async function ensureVenv(name: string, requirement: string): Promise<string> {
  const venv = resolve(cacheFolder(process.env), name);
  // The marker comes last, so an interrupted install is taken up again.
  const marker = join(venv, '.installed');
  if (!existsSync(marker)) {
    console.error(`Installing ${requirement} into ${venv}, once.`);
    await execa('python3', ['-m', 'venv', venv]);
    await execa(join(venv, 'bin', 'python'), ['-m', 'pip', 'install', requirement]);
    await writeFile(marker, '');
  }
  return join(venv, 'bin');
}
