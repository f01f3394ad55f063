import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cacheFolder, ensureProgram, findProgram, type Program } from '@convoke/host';
import { execa } from 'execa';

const CHROMIUM: Program = {
  label: 'Chromium',
  binaries: ['chromium', 'chromium-browser', 'google-chrome'],
  packages: { apt: 'chromium' },
  advice: 'Install it, or put Google Chrome on the PATH as google-chrome.',
};
const CHROME_ON_MACOS = '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome';
const INSTALL_TIMEOUT_MS = 10 * 60_000;

const say = (news: string) => console.error(news);

export const findChromium = (): string | undefined =>
  findProgram(CHROMIUM, process.env) ?? [CHROME_ON_MACOS].find(existsSync);

/** Root installs it for the machine, since a bare container also lacks the fonts that it needs. */
async function install(): Promise<string> {
  if (process.getuid?.() === 0 && existsSync('/usr/bin/apt-get')) {
    say('Installing Chromium with apt-get, once.');
    const run = execa({ env: { DEBIAN_FRONTEND: 'noninteractive' }, timeout: INSTALL_TIMEOUT_MS });
    await run('apt-get', ['update']);
    await run('apt-get', ['install', '--yes', '--no-install-recommends', 'chromium', 'fonts-dejavu-core']);
  }
  return ensureProgram(CHROMIUM, process.env, say);
}

/** Finds or installs a Chromium, and throws unless it starts. */
export async function ensureChromium(): Promise<void> {
  const program = findChromium() ?? (await install());
  // Debian's launcher looks in /usr/lib, wherever it has been unpacked.
  const unpacked = join(cacheFolder(process.env), 'programs/chromium/root/usr');
  if (existsSync(join(unpacked, 'lib/chromium/chromium')))
    await writeFile(
      join(unpacked, 'bin/chromium'),
      '#!/bin/sh\nexec "${0%/*}/../lib/chromium/chromium" "$@"\n',
    );
  await execa(program, ['--version'], { timeout: 60_000 });
}
