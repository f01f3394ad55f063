import { execa } from 'execa';

/** A command can leave folders that their owner may not enter. */
export async function removeFolder(path: string): Promise<void> {
  const script = 'rm -rf "$0" || { [ -L "$0" ] || chmod -R u+rwX "$0"; rm -rf "$0"; }';
  await execa('/bin/sh', ['-c', script, path], { reject: false, stdio: 'ignore' });
}
